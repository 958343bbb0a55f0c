"""Each target cut out of its picture, in the folders that classifiers are trained from."""

from collections.abc import Sequence

from ....core.frame import Frame
from ....core.portable.names import FileNames
from ...encoding import encode_picture
from ...files import write_bytes
from ..format_writer import FormatWriter
from ..sets import Label

_MARGIN = 0.1


class CropWriter(FormatWriter):
    def add(self, frame: Frame, labels: Sequence[Label]) -> None:
        names, settings = FileNames(), self.recipe.files
        folders = {number: names.stem_for(name) for number, name in self.library.class_names.items()}
        for target in frame.labels.visible_targets:
            if not target.ignored:
                box = target.visible_box
                box = box.grown(round(_MARGIN * max(box.width, box.height))).within(frame.labels.camera.pinhole.covered)
                if self.recipe.sensor.channels == "bayer":  # so that the pattern stays the image's
                    box = box._replace(left=box.left & ~1, top=box.top & ~1)
                folder = self.out / "crops" / self.task.split / folders[target.part.category_id]
                name = f"{frame.image_id:06d}_{target.instance_id:04d}.{settings.picture}"
                write_bytes(folder / name, encode_picture(frame.picture[box.slices], settings))
