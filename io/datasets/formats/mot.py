"""A belt's scenes as MOTChallenge sequences, in the folders that TrackEval looks for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ....core.frame import Frame
from ....recipe.settings import Recipe
from ...files import write_text
from ..format_writer import Contents, FormatWriter
from ..sets import Label

BENCHMARK = "PartSynth"
# The benchmark's tools score its class 1 alone, and forgive a match with its class 8.
SCORED, DISTRACTOR = 1, 8


def sequence_name(scene: int, camera: int) -> str:
    return f"{scene:06d}" + f"_{camera}" * bool(camera)


def place_of(recipe: Recipe, split: str, scene: int, number: int) -> tuple[str, int]:
    """The sequence's folder and the frame, counted from 1, of a scene's image number `number`."""
    time, camera = divmod(number, 1 + len(recipe.camera.rig))
    return f"mot/{BENCHMARK}-{split}/{sequence_name(scene, camera)}", time + 1


@dataclass
class MotWriter(FormatWriter):
    """Each camera of a rig has its own sequence. A station's random scenes have none."""

    def __post_init__(self) -> None:
        self._frames: dict[str, list[str]] = {}

    def pictures(self, frame: Frame) -> dict[Path, Frame]:
        folder, number = self._place(frame)
        path = self.out / folder / f"img1/{number:06d}.{self.recipe.files.picture}"
        return {path: frame} if self.recipe.is_sequence(self.task.procedure) else {}

    def add(self, frame: Frame, labels: Sequence[Label]) -> None:
        if not self.recipe.is_sequence(self.task.procedure):
            return
        (folder, number), lines = self._place(frame), []
        for target, label in zip(frame.labels.visible_targets, labels, strict=True):
            (left, top, width, height), flags = label.box, (0, DISTRACTOR) if label.ignored else (1, SCORED)
            fields = number, target.instance_id, left + 1, top + 1, width, height, *flags
            lines.append(",".join(map(str, fields)) + f",{target.visible_fraction:.5f},{label.class_id}\n")
        self._frames.setdefault(folder, []).append("".join(lines))

    def finish(self) -> None:
        camera = self.recipe.camera.pinhole
        for folder, frames in self._frames.items():
            write_text(self.out / folder / "gt/gt.txt", "".join(frames))
            info = {"name": Path(folder).name, "imDir": "img1", "frameRate": 30, "seqLength": len(frames)}
            info |= {"imWidth": camera.width, "imHeight": camera.height, "imExt": f".{self.recipe.files.picture}"}
            write_text(
                self.out / folder / "seqinfo.ini", "[Sequence]\n" + "".join(f"{k}={v}\n" for k, v in info.items())
            )

    def _place(self, frame: Frame) -> tuple[str, int]:
        return place_of(self.recipe, self.task.split, self.task.index, frame.image_id - self.task.image_ids.start)

    @staticmethod
    def write_shared(out: Path, dataset: Contents) -> None:
        for split in dataset.splits:
            firsts = (image for image in dataset.listed("images", split) if image.get("frame_id") == 0)
            if names := [sequence_name(image["scene_id"], image.get("camera", 0)) for image in firsts]:
                write_text(out / f"mot/seqmaps/{BENCHMARK}-{split}.txt", "\n".join(["name", *names, ""]))
