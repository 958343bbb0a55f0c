"""The reference detector as a trainer. PyTorch loads only once it has work to do."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from ...io.datasets.sets import ImageSet
from .. import defaults
from ..metrics.predictions import Detections
from .ml_extra import checked_backbone
from .model import CHECKPOINT, Model


@dataclass(frozen=True)
class ReferenceTrainer:
    """A model to start from brings its backbone and size. Features are kept only in a folder that is given."""

    steps: int = defaults.STEPS
    backbone: str | None = None
    longer_side: int = defaults.LONGER_SIDE
    features: Path | None = None
    uses_validation: ClassVar[bool] = False

    def made(self, model: Model) -> bool:
        return "backbone" in model.settings

    def settings(self, start: Model | None) -> dict[str, Any]:
        source = start.settings if start else vars(self)
        return {"steps": self.steps, "backbone": source["backbone"], "longer_side": source["longer_side"]}

    def load(self, start: Model | None = None, backbone_hash: str | None = None) -> str:
        return checked_backbone(self.settings(start)["backbone"], backbone_hash).hash

    def train(self, splits: Mapping[str, ImageSet], folder: Path, seed: int, start: Model | None) -> None:
        settings, kept = self.settings(start), self.features or folder / "features"
        backbone = checked_backbone(settings["backbone"])
        from .detector import Features, fit

        fit(splits["train"], Features(backbone, settings["longer_side"], kept), folder, self.steps, seed, start)
        (folder / CHECKPOINT).unlink(missing_ok=True)
        if not self.features:
            shutil.rmtree(kept)

    def predict(self, model: Model, images: ImageSet) -> Detections:
        backbone = checked_backbone(self.backbone or model.settings["backbone"], model.backbone_hash)
        from .detector import Features, detect

        return Detections.of(detect(images, Features(backbone, model.settings["longer_side"], self.features), model))
