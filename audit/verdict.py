"""The audit of a whole dataset, put together from those of its images."""

import sqlite3
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..io.datasets.scene_records import records_folder
from .dataset import Dataset
from .edges import MOST_OFFSET_PX, OFF_EDGES, SHAPE, check_edges, edge_offsets_px
from .faults import Faults
from .statistics import Statistics

_STARVED_FRACTION = 0.2  # of the images that a class has if the classes only take turns
_ENOUGH_IMAGES_FOR_EDGES = 5
_ENOUGH_IMAGES, _ENOUGH_IMAGES_A_CLASS = 20, 5  # in fewer, a class may be absent by chance


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)


class Verdict:
    def __init__(self, dataset: Dataset, class_names: Mapping[int, str], faults: Faults) -> None:
        self.dataset, self.faults = dataset, faults
        self.statistics = Statistics(class_names.values())
        self._pictures = sqlite3.connect("")  # a scratch file, so that memory stays flat
        self._pictures.execute("CREATE TABLE seen (fingerprint PRIMARY KEY, label)")
        self._edges, self._worst_edges = np.zeros(SHAPE), (0.0, "dataset")
        self._damaged_images, self._absent = set(faults.damaged.values()), list[str]()

    def add(self, entry: dict[str, Any]) -> None:
        self.statistics.add(entry)
        if entry["label"] in self._damaged_images:
            entry["faulty"] = True
        if key := entry.pop("fingerprint", None):
            if first := self._pictures.execute("SELECT label FROM seen WHERE fingerprint = ?", (key,)).fetchone():
                self.faults.add("duplicate picture", f"it looks the same as {first[0]}", entry["label"])
                entry["faulty"] = True
            elif int(key, 16):  # an even picture is like every other even one, and is reported as black or burnt
                self._pictures.execute("INSERT INTO seen VALUES (?, ?)", (key, entry["label"]))
        if edges := entry.pop("edges", None):
            self._edges += edges
            self._worst_edges = max(self._worst_edges, (np.abs(edge_offsets_px(np.array(edges))).max(), entry["label"]))

    def finish(self) -> None:
        self._pictures.close()
        faults, statistics = self.faults, self.statistics
        if not faults.counts[OFF_EDGES] and statistics.images >= _ENOUGH_IMAGES_FOR_EDGES:
            faults.where = f"all images, most of all {self._worst_edges[1]}"
            check_edges(self._edges, faults, MOST_OFFSET_PX)
        faults.where = "dataset"
        faults.expect(statistics.images, "missing image", "there is no image at all")
        self._check_total()
        is_trial = statistics.images < max(_ENOUGH_IMAGES, _ENOUGH_IMAGES_A_CLASS * len(statistics.classes))
        is_trial &= any(counts.instances for counts in statistics.classes.values())
        for name, counts in statistics.classes.items() if self.dataset.recipe else ():
            if is_trial:
                self._absent += [f"'{name}'"] * (not counts.instances)
            elif not counts.instances or ("train" in statistics.splits and not counts.by_split["train"]):
                faults.add("class missing", f"'{name}' is labelled in no {'training ' * bool(counts.instances)}image")
            elif counts.images < _STARVED_FRACTION * statistics.images / len(statistics.classes):
                faults.add(
                    "class starved", f"'{name}' is labelled in only {counts.images} of {statistics.images} images"
                )

    def _check_total(self) -> None:
        """Without its records, only the total can show that a dataset of YOLO alone has lost labels."""
        dataset, found = self.dataset, sum(counts.instances for counts in self.statistics.classes.values())
        if dataset.formats == ("yolo",) and not records_folder(dataset.root).exists():
            written = sum(dataset.description.get("counts", {}).get("instances", {}).values())
            self.faults.expect(found >= written, "lost labels", f"{written} were written, and {found} are there")

    @property
    def unchecked(self) -> list[str]:
        """What these files cannot prove."""
        if not self.dataset.recipe:
            return ["This dataset was made elsewhere, so only its files and pictures were checked."]
        formats = set(self.dataset.formats)
        limits = {
            "Without bop among the outputs there are no models, so poses were not held against masks.": "bop"
            not in formats,
            "YOLO alone has no masks, so labels were not held against the picture's edges.": formats == {"yolo"},
            f"Too few images to judge the class balance. None has {_some(self._absent)}.": self._absent,
            f"Edited since they were written: {_some(self.faults.edited)}.": self.faults.edited,
        }
        return [text for text, applies in limits.items() if applies]

    def as_data(self) -> dict[str, Any]:
        return {
            "images": self.statistics.images,
            "instances": sum(counts.instances + counts.slivers for counts in self.statistics.classes.values()),
            "fault_counts": dict(self.faults.counts),
            "faults": [dict(zip(("where", "kind", "detail"), fault, strict=True)) for fault in self.faults.kept],
            "unchecked": self.unchecked,
        }
