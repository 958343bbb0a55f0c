"""A deployed model's time for a photograph, and how far its results are from `predict`'s.

Usage: python benchmarks/deployed.py DEPLOYED_DIR PHOTOGRAPHS_COCO PREDICTIONS_JSON [COUNT]. Run it on an idle machine.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image


def main(folder: Path, truth: Path, predictions: Path, count: int) -> None:
    session, entries = onnxruntime.InferenceSession(folder / "model.onnx"), json.loads(predictions.read_bytes())
    seconds, differences = [], []
    for image in json.loads(truth.read_bytes())["images"][:count]:
        pixels, start = np.asarray(Image.open(truth.parent / image["file_name"]).convert("RGB")), time.perf_counter()
        (scores,) = session.run(["scores"], {"image": pixels})
        seconds.append(time.perf_counter() - start)
        best = max((entry["score"] for entry in entries if entry["image_id"] == image["id"]), default=0)
        differences.append(abs(scores.max(initial=0) - best))
    print(f"{len(seconds)} photographs: median {1000 * np.median(seconds):.0f} ms, most {1000 * max(seconds):.0f} ms")
    print(f"Best score against predict's: median {np.median(differences):.4f}, most {max(differences):.4f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]) if len(sys.argv) > 4 else 30)
