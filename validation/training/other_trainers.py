"""Any other trainer, as a command with {placeholders}. It runs without a shell, so a path is always one word."""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...core.errors import InputError, PartSynthError, suggestion
from ...io.datasets.sets import ImageSet, Label
from ..data.writing import write_set
from ..metrics.predictions import Detections, read_predictions
from .model_files import OTHERS_FILES

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def train_by_command(
    command: Sequence[str], splits: Mapping[str, ImageSet], folder: Path, seed: int, start: Path | None, cwd: Path
) -> None:
    dataset, files = folder / "dataset", folder / OTHERS_FILES
    shutil.rmtree(dataset, ignore_errors=True)
    write_set(dataset, {split: _as_boxes(images) for split, images in splits.items()})
    files.mkdir(exist_ok=True)
    places = {"dataset": dataset, "data_yaml": dataset / "data.yaml", "model": files}
    places["coco"] = dataset / "annotations/instances_train.json"
    _run(command, cwd, places | ({"start": start / files.name} if start else {}), seed=seed)
    shutil.rmtree(dataset)
    if not any(files.iterdir()):
        raise PartSynthError(f"The trainer ended well, but left nothing in {files}. Have it write to {{model}}.")


def predict_by_command(
    command: Sequence[str], folder: Path, classes: Mapping[int, str], images: ImageSet, cwd: Path
) -> Detections:
    """The command gets the pictures without their labels."""
    with tempfile.TemporaryDirectory() as name:
        given, out = Path(name, "given"), Path(name, "predictions")
        blind = ImageSet(given, classes, [replace(sample, labels=()) for sample in images.samples])
        blind = write_set(given, {"test": blind})["test"]
        out.mkdir()
        places = {"pictures": given / "images/test", "coco": given / "annotations/instances_test.json"}
        _run(command, cwd, places | {"model": folder / OTHERS_FILES, "predictions": out})
        if (out / "predictions.json").is_file():
            return read_predictions(out / "predictions.json", blind)
        if any(out.rglob("*.txt")):
            return read_predictions(out, blind, dict(enumerate(classes.values())))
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
