"""Which versions of PartSynth and Blender made which images: dataset.json's `made_by`."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...core.task import SceneTask
from ...io.datasets.scene_records import SETTINGS_FILE, read_record, read_state, record_path

Versions = Mapping[str, str]
FIRST_VERSION = "0.1.0"
_FIRST = "first_version"


class History:
    """`earlier` is dataset.json as it was. The records are read only for the images that it does not account for."""

    def __init__(self, out: Path, earlier: Mapping[str, Any], now: Versions) -> None:
        self._out, self._now = out, _key(now)
        self._entries = {_key(entry): entry for entry in earlier.get("made_by", ())}
        self._ranges = sorted(
            (first, last, key) for key, entry in self._entries.items() for first, last in entry["images"]
        )
        if remembered := read_state(out / SETTINGS_FILE).get(_FIRST):
            self._entries.setdefault(_key(remembered), remembered)
        stated = [*self._entries.values(), earlier.get("versions", {})]
        first = (_key(entry) for entry in stated if entry.get("partsynth") == FIRST_VERSION)
        self._unstated = next(first, (FIRST_VERSION, "unknown"))  # its records name no version
        if "made_by" not in earlier and earlier.get("complete") and "counts" in earlier:
            self._ranges = [(0, earlier["counts"]["images"] - 1, _key(earlier["versions"]))]

    def maker_of(self, task: SceneTask) -> tuple[str, str] | None:
        """By dataset.json alone."""
        listed = self._range_with(task.image_ids.start)
        return listed[2] if listed else None

    def made_of(self, task: SceneTask) -> range:
        listed = self._range_with(task.image_ids.start)
        return range(task.image_ids.start, min(task.image_ids.stop, listed[1] + 1) if listed else 0)

    def is_foreign(self, task: SceneTask) -> bool:
        """Whether this run would draw another scene than the one that is there."""
        return (self._recorded_maker(task) or self.maker_of(task) or self._now) != self._now

    def made_by(self, finished: Iterable[SceneTask], newer_settings: Sequence[str] = ()) -> list[dict[str, Any]]:
        """`newer_settings` did not exist yet when the other versions made their images."""
        ranges: dict[tuple[str, str], list[list[int]]] = {}
        for task in finished:
            if not (key := self.maker_of(task) or self._recorded_maker(task)):
                continue
            listed = ranges.setdefault(key, [])
            if listed and listed[-1][1] + 1 == task.image_ids.start:
                listed[-1][1] = task.image_ids[-1]
            else:
                listed.append([task.image_ids.start, task.image_ids[-1]])
        entries = []
        for key, images in ranges.items():
            lacked = {
                *self._entries.get(key, {}).get("without_settings", ()),
                *(newer_settings if key != self._now else ()),
            }
            entry = {"partsynth": key[0], "blender": key[1], "images": images}
            entries.append(entry | ({"without_settings": sorted(lacked)} if lacked else {}))
        return entries

    def _range_with(self, image_id: int) -> Any:
        place = bisect_right(self._ranges, image_id, key=lambda listed: listed[0])
        return self._ranges[place - 1] if place and image_id <= self._ranges[place - 1][1] else None

    def _recorded_maker(self, task: SceneTask) -> tuple[str, str] | None:
        if record := read_record(record_path(self._out, task)):
            return _key(record["versions"]) if "versions" in record else self._unstated
        return None


def first_version_fact(made_by: Iterable[Versions]) -> dict[str, Any]:
    """For settings.json: what 0.1.0's records could not tell of their making if dataset.json were lost."""
    first = next((entry for entry in made_by if entry["partsynth"] == FIRST_VERSION), None)
    return {_FIRST: {key: first[key] for key in first if key != "images"}} if first else {}


def _key(versions: Versions) -> tuple[str, str]:
    return versions["partsynth"], versions["blender"]
