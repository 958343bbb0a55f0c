"""Each target cut out of its picture, in the folders that classifiers are trained from."""

from collections.abc import Mapping
from pathlib import Path

from ....core.frame import Frame
from ....core.portable.names import FileNames
from ....recipe.settings import FileSettings
from ...encoding import encode_picture
from ...files import write_bytes

_MARGIN = 0.1


def write_crops(out: Path, split: str, frame: Frame, class_names: Mapping[int, str], settings: FileSettings) -> None:
    names = FileNames()
    folders = {number: out / "crops" / split / names.stem_for(name) for number, name in class_names.items()}
    for target in frame.labels.visible_targets:
        if not target.sliver:
            box = target.visible_box
            box = box.grown(round(_MARGIN * max(box.width, box.height))).within(frame.labels.camera.pinhole.covered)
            path = (
                folders[target.part.category_id] / f"{frame.image_id:06d}_{target.instance_id:04d}.{settings.picture}"
            )
            write_bytes(path, encode_picture(frame.colours[box.slices], settings))
