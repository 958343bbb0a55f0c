"""A model as a folder that runs with onnxruntime alone."""

from pathlib import Path

from ...core.errors import InputError
from ...core.version import VERSION
from ...io.files import write_json, write_text
from ...io.output_folders import new_folder
from .ml_extra import checked_backbone, needing_ml
from .model import Model
from .reference_trainer import ReferenceTrainer

EXAMPLE = '''"""python example.py PHOTOGRAPH, after: pip install onnxruntime numpy pillow"""
import json, pathlib, sys, numpy, onnxruntime
from PIL import Image, ImageOps
here = pathlib.Path(__file__).parent
model, session = json.loads((here / "model.json").read_bytes()), onnxruntime.InferenceSession(here / "model.onnx")
image = numpy.asarray(ImageOps.exif_transpose(Image.open(sys.argv[1])).convert("RGB"))
boxes, scores, classes = session.run(["boxes", "scores", "classes"], {"image": image})
for box, score, position in zip(boxes, scores, classes):
    if score >= model["threshold"]:
        print(model["classes"][position], f"{score:.2f}", *(f"{corner:.1f}" for corner in box))
'''


def deploy(model: Model, folder: Path, backbone: str | None = None) -> None:
    if not ReferenceTrainer().made(model):
        raise InputError(f"{model.folder} was made by another trainer. Export it with that trainer's own tools.")
    with new_folder(folder, "deployment") as stage:
        with needing_ml():
            from ..detector.onnx_graph import write_onnx
            from ..detector.predicting import load_detector
        frozen = checked_backbone(backbone or model.settings["backbone"], model.backbone_hash, portable=True)
        write_onnx(load_detector(model, frozen), stage / "model.onnx")
        record = {"classes": list(model.classes.values()), "threshold": model.threshold}
        write_json(stage / "model.json", record | {"model_hash": model.hash, "version": VERSION}, indent=2)
        write_text(stage / "example.py", EXAMPLE)
