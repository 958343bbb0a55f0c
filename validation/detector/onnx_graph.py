"""The whole detector as one ONNX graph."""

import logging
from pathlib import Path

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from onnxscript import optimizer
from torch import Tensor, nn

from .features import resized
from .inference import Detector

OUTPUTS, OPSET = ("boxes", "scores", "classes"), 20


class _FromPixels(nn.Module):
    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        picture, backbone = image.permute(2, 0, 1)[None].float() / 255, self.detector.backbone
        found = self.detector(picture, backbone.feature_maps(resized(picture, self.detector.cells, backbone.patch)))
        places, positions, scores = found.detections()
        return found.corners[places], scores, positions


def write_onnx(detector: Detector, path: Path) -> None:
    """The detector's backbone must be portable."""
    for name in ("torch.onnx", "onnx_ir", "onnxscript"):  # they warn of what this graph does not use
        logging.getLogger(name).setLevel(logging.ERROR)
    sides = dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)
    example = torch.zeros(480, 640, 3, dtype=torch.uint8)
    program = torch.onnx.export(
        _FromPixels(detector).eval(), (example,), input_names=["image"], output_names=OUTPUTS, opset_version=OPSET,
        dynamic_shapes=[sides], verbose=False, optimize=False,  # which onnxruntime does, in a fraction of the time
    )  # fmt: skip
    assert program
    optimizer.fold_constants(program.model)
    optimizer.remove_unused_nodes(program.model)
    ClearMetadataAndDocStringPass()(program.model)  # they hold this machine's paths
    program.save(path, external_data=False)
