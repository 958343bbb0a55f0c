"""A dataset's images as the report's scripts need them.

A browser lets a page from the file system load scripts but not JSON. One script holds what the filters and plots
need; the images' labels are in many small ones, which the gallery loads as it shows them.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..audit.index import Index
from ..io.datasets.sets import Label
from ..validation.predicting.review import PredictionFile, Review

IMAGES_PER_SCRIPT = 100
_RIGHT, _WRONG, _LABEL = range(3)


class Gallery:
    """`present` names what some image has to show. `tallies` count each class's predictions at the threshold."""

    def __init__(self, folder: Path, number: int) -> None:
        self.predictions: PredictionFile | None = None
        self.review: Review | None = None
        self.present: set[str] = set()
        self.tallies: dict[str, Counter[str]] = defaultdict(Counter)
        self.splits_tried: Counter[str] = Counter()
        self._folder, self._number = folder, number
        self._words: dict[str, int] = {}
        self._rows: list[str] = []
        self._pending: list[Any] = []
        self._keys: Iterator[int] = iter(())

    def add_review(self, review: Review, index: Index) -> None:
        self.review, self._keys = review, (item.key for item in index.items(range(len(index))))

    def add(self, entry: dict[str, Any]) -> None:
        """In the index's order. gallery.js says what a row holds."""
        row = [self._word(entry["split"]), self._word(entry["procedure"]), int(entry["faulty"])]
        for instance in entry["instances"]:
            visible = instance["visible"]
            row += [self._word(instance["class"]), -1 if visible is None else round(1000 * visible)]
            has = {"boxes": True, "masks": instance["mask"], "poses": instance["wire"], "visible": visible is not None}
            self.present.update(name for name, value in has.items() if value)
            del instance["camera"]
        self.present.update({"depth"} & entry.keys())
        parts: list[Sequence[float]] = [row]
        if self.review and (key := next(self._keys)) in self.review.found:
            parts.append(self._add_predictions(entry, self.review, key))
        self._rows.append(";".join(",".join(map(str, part)) for part in parts))
        self._pending.append(entry)
        if len(self._pending) == IMAGES_PER_SCRIPT:
            self._flush()

    def as_data(self) -> dict[str, Any]:
        self._flush()
        return {"words": list(self._words), "rows": self._rows, "present": sorted(self.present)}

    def _add_predictions(self, entry: dict[str, Any], review: Review, key: int) -> list[float]:
        instances, row, threshold = entry["instances"], list[float](), review.file.threshold
        found, wrong, finding_scores = review.judged(key, [Label(i["id"], i["box"], 1, i["sliver"]) for i in instances])
        self.present.update(["predictions", *["errors"] * review.is_labelled])
        self.splits_tried[entry["split"]] += 1
        entry["predictions"] = []
        for place, score in enumerate(found.scores.tolist()):
            name, mask = review.classes[found.class_ids[place]], None if found.masks is None else found.masks[place]
            box, counts = found.boxes[place].round(1).tolist(), mask and mask["counts"]
            entry["predictions"].append(
                {"class": name, "box": box, "score": score, "wrong": wrong[place], "mask": counts}
            )
            row += [self._word(name), score, _WRONG if wrong[place] else _RIGHT]
            self.present.update(["masks"] * bool(mask))
            self.tallies[name].update(["detections", *["false alarms"] * wrong[place]] * (score >= threshold))
        for instance, score in zip(instances, finding_scores, strict=True):
            if not instance["sliver"]:
                instance["foundAt"] = score
                row += [self._word(instance["class"]), score, _LABEL]
                self.tallies[instance["class"]].update(["objects", "found" if score >= threshold else "missed"])
        return row

    def _word(self, text: str) -> int:
        return self._words.setdefault(text, len(self._words))

    def _flush(self) -> None:
        if self._pending:
            name = f"{self._number}_{(len(self._rows) - 1) // IMAGES_PER_SCRIPT}"
            write_script(self._folder / f"labels/{name}.js", "labelsLoaded", name, self._pending)
        self._pending = []


def write_script(path: Path, function: str, *arguments: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        f"{function}({json.dumps(arguments, separators=(',', ':'))[1:-1]});\n", encoding="ascii", newline="\n"
    )
