"""Any other trainer, as a command with {placeholders}. It runs without a shell, so a path is always one word."""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from ...core.errors import InputError, PartSynthError, suggestion
from ...io.datasets.sets import ImageSet, Label
from ..data.writing import write_set
from ..metrics.predictions import Detections, read_predictions
from .model import COMMAND_FILES, Model

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class CommandTrainer:
    command: Sequence[str]
    cwd: Path
    uses_validation: ClassVar[bool] = True  # it may choose its weights by them

    def made(self, model: Model) -> bool:
        return "command" in model.settings

    def settings(self, start: Model | None) -> dict[str, Any]:
        return {"command": list(self.command)}

    def load(self, start: Model | None = None, backbone_hash: str | None = None) -> None:
        return None

    def train(self, splits: Mapping[str, ImageSet], folder: Path, seed: int, start: Model | None) -> None:
        dataset, files = folder / "dataset", folder / COMMAND_FILES
        shutil.rmtree(dataset, ignore_errors=True)
        write_set(dataset, {split: _as_boxes(images) for split, images in splits.items()})
        files.mkdir(exist_ok=True)
        places = {"dataset": dataset, "data_yaml": dataset / "data.yaml", "model": files}
        places["coco"] = dataset / "annotations/instances_train.json"
        _run(self.command, self.cwd, places | ({"start": start.folder / COMMAND_FILES} if start else {}), seed=seed)
        shutil.rmtree(dataset)
        if not any(files.iterdir()):
            raise PartSynthError(f"The trainer ended well, but left nothing in {files}. Have it write to {{model}}.")

    def predict(self, model: Model, images: ImageSet) -> Detections:
        """The command gets the pictures without their labels."""
        with tempfile.TemporaryDirectory() as name:
            given, out = Path(name, "given"), Path(name, "predictions")
            blind = ImageSet(given, model.classes, [replace(sample, labels=()) for sample in images.samples])
            blind = write_set(given, {"test": blind})["test"]
            out.mkdir()
            places = {"pictures": given / "images/test", "coco": given / "annotations/instances_test.json"}
            _run(self.command, self.cwd, places | {"model": model.folder / COMMAND_FILES, "predictions": out})
            if (out / "predictions.json").is_file():
                return read_predictions(out / "predictions.json", blind)
            if any(out.rglob("*.txt")):
                return read_predictions(out, blind, dict(enumerate(model.classes.values())))
            if any(out.rglob("labels")):  # all that Ultralytics leaves when it finds nothing
                return Detections.of(())
        raise PartSynthError("The command left neither predictions.json nor YOLO text files in {predictions}.")


def _as_boxes(images: ImageSet) -> ImageSet:
    """The trainer is a detector, so its YOLO files have boxes. COCO keeps the outlines."""

    def plain(label: Label) -> Label:
        return replace(label, shape="boxes", keypoints=(), skeleton=None)

    return images.holding(replace(sample, labels=tuple(map(plain, sample.labels))) for sample in images.samples)


def _run(command: Sequence[str], cwd: Path, places: Mapping[str, Path], **more: object) -> None:
    values = {**{key: path.absolute() for key, path in places.items()}, **more}
    if unknown := [key for word in command for key in _PLACEHOLDER.findall(word) if key not in values]:
        raise InputError(
            f"The command has {{{unknown[0]}}}, which means nothing here. {suggestion(unknown[0], values)}"
        )
    words = [_PLACEHOLDER.sub(lambda found: str(values[found[1]]), word) for word in command]
    try:
        status = subprocess.call(words, cwd=cwd, stdin=subprocess.DEVNULL, stdout=sys.__stderr__)
    except OSError as error:
        raise InputError(f"Cannot run '{words[0]}': {error.strerror}.") from None
    if status:
        raise PartSynthError(f"The command ended with status {status}: {shlex.join(words)}")
