"""The reference detector as a trainer. PyTorch loads only once it has work to do."""

import math
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from ...core.version import VERSION
from ...io.datasets.sets import ImageSet, Sample
from ...process.nvidia import idle_gpu_advice
from .. import defaults
from ..metrics.predictions import Detections
from .clock import Clock
from .ml_extra import checked_backbone
from .model import UNFINISHED, Model, short_hash

_ENDING_S, _ADAPTING_FRACTION = 2, 0.2


@dataclass(frozen=True)
class ReferenceTrainer:
    """A model to start from brings its backbone and size. Features are kept only in a folder that is given.

    The `minutes` count from when the trainer is made, so that loading PyTorch is in them.
    """

    steps: int = defaults.STEPS
    backbone: str | None = None
    longer_side: int = defaults.LONGER_SIDE
    features: Path | None = None
    minutes: float | None = None
    photos: ImageSet | None = None
    made_at: float = field(default_factory=time.monotonic)
    uses_validation: ClassVar[bool] = False

    def made(self, model: Model) -> bool:
        return "backbone" in model.settings

    def settings(self, start: Model | None) -> dict[str, Any]:
        source = start.settings if start else vars(self)
        kept = {key: source[key] for key in ("backbone", "longer_side")}
        optional = {"minutes": self.minutes, "photos": self.photos and self.photos.hash}
        return {"stages": 2, "steps": self.steps, **kept} | {key: value for key, value in optional.items() if value}

    def also_seen(self) -> Sequence[Sample]:
        return self.photos.samples if self.photos else ()

    def load(self, start: Model | None = None, backbone_hash: str | None = None) -> str:
        return checked_backbone(self.settings(start)["backbone"], backbone_hash).hash

    def train(self, splits: Mapping[str, ImageSet], folder: Path, seed: int, start: Model | None) -> None:
        settings, images, kept = self.settings(start), splits["train"], self.features or folder / UNFINISHED
        backbone = checked_backbone(settings["backbone"])
        from ..detector.learning.adaptation import adapt
        from ..detector.learning.optimising import Stage
        from ..detector.learning.training import train_detector, write_detector

        if advice := idle_gpu_advice():
            print(advice, file=sys.stderr)
        # Stages are kept under all that decides them, so those before the photographs serve any photographs.
        photos, outlines = settings.pop("photos", None), [one.outline for s in images.samples for one in s.labels]
        key = short_hash([VERSION, settings, backbone.hash, images.hash, outlines, seed, start and start.hash])
        clock = Clock(60 * self.minutes - (time.monotonic() - self.made_at) - _ENDING_S if self.minutes else math.inf)
        stage = Stage(kept / "stages" / key, seed, clock.part(1 - _ADAPTING_FRACTION * bool(photos)))
        origin = start.folder if start else None
        training = train_detector(images, backbone, settings["longer_side"], self.steps, origin, kept, stage)
        if self.photos:
            adapt(training, self.photos, self.steps, Stage(stage.folder / photos[:16], seed, clock))
        write_detector(training.detector, folder)

    def predict(self, model: Model, images: ImageSet) -> Detections:
        backbone = checked_backbone(self.backbone or model.settings["backbone"], model.backbone_hash)
        from ..detector.predicting import detect, load_detector

        return detect(load_detector(model, backbone), images, list(model.classes), self.features)
