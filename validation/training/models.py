"""A model's folder: training into it, the record of what it has seen, and predicting from it."""

import hashlib
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.version import VERSION
from ...io.datasets.class_names import same_ids
from ...io.datasets.label_files import entry_of, read_document, read_text
from ...io.datasets.sets import ImageSet, joined
from ...io.discovery import files_below
from ...io.files import file_hash, write_json, write_text
from ...io.images import content_hash
from ...io.output_folders import resumed_folder
from .. import defaults
from ..metrics.predictions import Detections
from .ml_extra import needing_ml
from .model_files import CHECKPOINT, OTHERS_FILES, RECORD, SEEN, WEIGHTS
from .other_trainers import predict_by_command, train_by_command


@dataclass(frozen=True)
class Training:
    """With a `command`, another trainer does the work, in `cwd`. A model to `start` from brings its own backbone."""

    steps: int = defaults.STEPS
    seed: int = 0
    backbone: str = defaults.BACKBONE
    longer_side: int = defaults.LONGER_SIDE
    start: "Model | None" = None
    command: tuple[str, ...] = ()
    cwd: Path = Path()

    def identity(self, datasets: Sequence[ImageSet]) -> dict[str, Any]:
        """All that decides the weights."""
        own = {"steps": self.steps, "backbone": self.backbone, "longer_side": self.longer_side}
        if self.start and not self.command:
            own |= {key: self.start.settings[key] for key in ("backbone", "longer_side")}
        return {
            **({"command": list(self.command)} if self.command else own),
            "seed": self.seed,
            "start": self.start and self.start.hash,
            "data": [images.hash for images in datasets],
        }


@dataclass(frozen=True)
class Model:
    folder: Path
    classes: Mapping[int, str]
    settings: Mapping[str, Any]
    datasets: Sequence[Mapping[str, Any]]
    backbone_hash: str | None
    hash: str

    @property
    def seen(self) -> set[str]:
        return set(read_text(self.folder / SEEN).split())


def open_model(folder: Path) -> Model:
    if not (folder / RECORD).is_file():
        raise InputError(f"{folder} is not a model: it has no {RECORD}. `partsynth train` makes one.")
    with entry_of(folder / RECORD):
        record = read_document(folder / RECORD)
        if not record["hash"]:
            raise InputError(f"{folder} is not trained to the end. Run its `partsynth train` command again.")
        if record["hash"] != _weights_hash(folder):
            raise InputError(f"The weights in {folder} are missing, or have changed since training.")
        classes = {int(number): name for number, name in record["classes"].items()}
        return Model(folder, classes, *(record[key] for key in ("settings", "datasets", "backbone_hash", "hash")))


def train(
    datasets: Sequence[ImageSet], val: ImageSet | None, folder: Path, training: Training, features: Path | None = None
) -> Model:
    """Makes, resumes or just opens the model. Features are kept only in a `features` folder that is given."""
    start, settings = training.start, training.identity(datasets)
    if start and bool(training.command) != ("command" in start.settings):
        raise InputError(f"{start.folder} was made by another trainer, which must also fine-tune it.")
    classes, start_folder = (start.classes, start.folder) if start else (datasets[0].classes, None)
    images = joined([own.with_classes(classes) for own in datasets])
    with resumed_folder(folder, RECORD) as earlier:
        if earlier and not (
            earlier.get("hash") or (folder / CHECKPOINT).exists() or files_below(folder / OTHERS_FILES)
        ):
            earlier = None  # nothing was learnt, so a mistyped command may be mended
        if earlier and earlier.get("settings") != settings:
            changed = ", ".join(key for key in settings if earlier.get("settings", {}).get(key) != settings[key])
            raise InputError(f"{folder} holds a model with other {changed}. Nothing was changed; name another folder.")
        if earlier and earlier.get("hash"):
            return open_model(folder)
        own = [{"path": str(d.origin.resolve()), "images": len(d.samples), "hash": d.hash} for d in datasets]
        record: dict[str, Any] = {
            "generator": "partsynth",
            "version": VERSION,
            "classes": classes,
            "settings": settings,
        }
        record |= {"datasets": [*(start.datasets if start else ()), *own], "backbone_hash": None, "hash": None}
        if training.command:
            write_json(folder / RECORD, record, indent=2)
            splits = {"train": images} | ({"val": val.with_classes(classes)} if val else {})
            train_by_command(training.command, splits, folder, training.seed, start_folder, training.cwd)
        else:
            with needing_ml():
                from .detector import Features, fit
            backbone = _backbone(
                settings["backbone"], start.backbone_hash if start else (earlier or {}).get("backbone_hash")
            )
            record["backbone_hash"] = backbone.hash
            write_json(folder / RECORD, record, indent=2)
            seeing = Features(backbone, settings["longer_side"], features or folder / "features")
            fit(images, seeing, folder, training.steps, training.seed, start_folder)
            (folder / CHECKPOINT).unlink(missing_ok=True)
            if not features:
                shutil.rmtree(folder / "features")
        seen = {content_hash(sample.path) for sample in images.samples} | (start.seen if start else set())
        write_text(folder / SEEN, "".join(f"{line}\n" for line in sorted(seen)))
        write_json(folder / RECORD, record | {"hash": _weights_hash(folder)}, indent=2)
    return open_model(folder)


def predict(
    model: Model,
    images: ImageSet,
    command: Sequence[str] = (),
    cwd: Path = Path(),
    backbone: str | None = None,
    features: Path | None = None,
) -> Detections:
    """With the class ids of `images`. Classes that it does not list are left out."""
    shared = same_ids(model.classes, images.classes)
    if not shared:
        names = ", ".join(list(model.classes.values())[:20])
        raise InputError(f"{images.origin} has none of the model's classes: {names}.")
    if bool(command) != ("command" in model.settings):
        problem = "takes no --command" if command else "was made by another trainer. Give its --command to predict"
        raise InputError(f"{model.folder} {problem}.")
    if command:
        found = predict_by_command(command, model.folder, model.classes, images, cwd)
    else:
        with needing_ml():
            from .detector import Features, detect
        seeing = _backbone(backbone or model.settings["backbone"], model.backbone_hash)
        view = Features(seeing, model.settings["longer_side"], features)
        found = Detections.of(detect(images, view, model.folder, list(model.classes)))
    found = found[np.isin(found.class_ids, list(shared))]
    return replace(found, class_ids=np.array([shared[number] for number in found.class_ids], int))


def remarks(model: Model, images: ImageSet) -> Iterator[str]:
    """What would make a score on these pictures mislead."""
    known, listed, seen = same_ids(images.classes, model.classes), same_ids(model.classes, images.classes), model.seen
    if unknown := [name for number, name in images.used_classes.items() if number not in known]:
        yield f"The model does not know, and so misses: {', '.join(unknown)}"
    if dropped := [name for number, name in model.classes.items() if number not in listed]:
        yield f"Left out, since the labels do not list them: {', '.join(dropped)}"
    if count := sum(content_hash(sample.path) in seen for sample in images.samples):
        yield f"The model was trained on {count} of these pictures, so a score on them is no test."


def _backbone(name: str, trained_with: str | None) -> Any:
    from .backbone import load_backbone

    if (backbone := load_backbone(name)).hash != (trained_with or backbone.hash):
        raise InputError(f"The backbone '{name}' does not have the weights that the model was trained with.")
    return backbone


def _weights_hash(folder: Path) -> str:
    """The file's own SHA-256 for the reference detector; for another trainer, that of its files' hashes."""
    hashes = [file_hash(path) for path in (*folder.glob(WEIGHTS), *files_below(folder / OTHERS_FILES))]
    return hashes[0].hex() if len(hashes) == 1 else hashlib.sha256(b"".join(hashes)).hexdigest()
