"""One image's lines in its MOTChallenge sequence."""

from functools import lru_cache
from pathlib import Path

from ...io.datasets.formats.mot import DISTRACTOR, SCORED, place_of
from ..dataset import Dataset
from ..faults import Faults
from ..index import Item
from .reading import Instance, Pictures, Reading


def read_mot(dataset: Dataset, item: Item, pictures: Pictures, faults: Faults) -> Reading | None:
    recipe = dataset.recipe
    if not recipe or not recipe.is_sequence(item.procedure):
        return None
    folder, frame = place_of(recipe, item.split, item.scene, item.number)
    picture_path, path = (
        dataset.root / folder / name for name in (f"img1/{frame:06d}.{recipe.files.picture}", "gt/gt.txt")
    )
    picture = pictures.read(picture_path)
    with faults.reading(path):
        instances = []
        for track, left, top, width, height, scored, kind, visible, class_id in _rows(
            path, path.stat().st_mtime_ns
        ).get(frame, ()):
            if kind != (SCORED if scored else DISTRACTOR):
                raise ValueError(f"track {track:g} has the class {kind:g} with the flag {scored:g}")
            box = left - 1, top - 1, width, height
            instances.append(Instance(int(class_id), box, visible=visible, ignored=not scored, track_id=int(track)))
        return Reading("MOT", instances, picture, picture_path)
    return None


@lru_cache(maxsize=8)
def _rows(path: Path, _version: int) -> dict[float, list[list[float]]]:
    frames: dict[float, list[list[float]]] = {}
    for line in path.read_text("utf-8").split():
        frame, *fields = map(float, line.split(","))
        frames.setdefault(frame, []).append(fields)
    return frames
