"""Small labelled pictures of coloured blocks, and the command line in this process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image, ImageDraw
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from partsynth.cli import main
from partsynth.io.encoding import encode_rle

SIZE = 160, 120
COLOURS = {"nut": (220, 30, 30), "bolt": (30, 60, 230)}
with_ml = pytest.mark.skipif(not find_spec("torch"), reason="run `python tools/run.py ml` to install PyTorch")


def backdrop(rng):
    return Image.fromarray(rng.integers(60, 190, (9, 12, 3), dtype=np.uint8)).resize(SIZE, Image.Resampling.BICUBIC)


def write_photographs(folder, count, seed=0, names=tuple(COLOURS), fixed_camera=False, masks=False):
    """A red disc in one half of each picture and a blue block in the other. `names` may spell and order them anew."""
    rng, images, annotations = np.random.default_rng(seed), [], []
    (folder / "images").mkdir(parents=True)
    for number in range(count):
        picture = backdrop(np.random.default_rng(0) if fixed_camera else rng)
        pen = ImageDraw.Draw(picture)
        for half, (class_id, name) in zip(rng.permutation(2), enumerate(names, 1), strict=True):
            x, y, width, height = rng.integers((80 * half, 0, 24, 24), (80 * half + 40, 80, 40, 40)).tolist()
            is_nut = "nut" in name.lower()
            draw = pen.ellipse if is_nut else pen.rectangle
            draw((x, y, x + width - 1, y + height - 1), COLOURS["nut" if is_nut else "bolt"])
            entry = {"image_id": 10 + number, "category_id": class_id, "bbox": [x, y, width, height]}
            annotations.append({"id": len(annotations) + 1, "area": width * height, "iscrowd": 0, **entry})
            if masks:
                shape = Image.new("1", SIZE)
                getattr(ImageDraw.Draw(shape), draw.__name__)((x, y, x + width - 1, y + height - 1), 1)
                annotations[-1]["segmentation"] = encode_rle(np.asarray(shape).astype(np.uint8))
        picture.save(folder / (name := f"images/shot_{seed}_{number}.jpg"), quality=95)
        images.append({"id": 10 + number, "file_name": name, "width": SIZE[0], "height": SIZE[1]})
    categories = [{"id": number, "name": name} for number, name in enumerate(names, 1)]
    return dump(folder / "coco.json", {"images": images, "annotations": annotations, "categories": categories})


def dump(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(data if isinstance(data, str) else json.dumps(data), encoding="utf-8")
    return path


def command(*words):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as errors:
        status = main(list(map(str, words)))
    return status, out.getvalue(), errors.getvalue()


def output_of(*words):
    status, out, errors = command(*words)
    assert status == 0, errors
    return out


def refusal_of(*words):
    status, _, errors = command(*words)
    assert status == 2, errors
    return errors


def scores_of(truth, predictions, *options):
    return json.loads(output_of("eval", "--truth", truth, "--predictions", predictions, "--json", *options))


def by_pycocotools(truth, predictions, kind="bbox"):
    labels = COCO(truth)
    labels.dataset.setdefault("info", {})
    evaluation = COCOeval(labels, labels.loadRes(str(predictions)), kind)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation


def perfect_predictions(truth):
    return [
        {key: entry[key] for key in ("image_id", "category_id", "bbox")} | {"score": 0.9}
        for entry in truth["annotations"]
    ]


def voc_object(name, *corners, more=""):
    box = "".join(f"<{tag}>{n}</{tag}>" for tag, n in zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True))
    return f"<object><name>{name}</name><bndbox>{box}</bndbox>{more}</object>"


def voc_file(picture, objects, size=SIZE):
    head = f"<filename>{picture}</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation>{head}{''.join(objects)}</annotation>"


def labelme_shape(name, kind, points, group=None, **more):
    return {
        "label": name,
        "points": np.reshape(points, (-1, 2)).tolist(),
        "group_id": group,
        "shape_type": kind,
        **more,
    }


def labelme_file(picture, shapes):
    return {"version": "5.8.1", "shapes": shapes, "imagePath": picture, "imageHeight": SIZE[1], "imageWidth": SIZE[0]}


def write_crowd(folder, counts=(100, 12), seed=0):
    """A picture for each count of round parts, which are of 12 classes in turn. Of over 12, they are small."""
    rng, images, annotations = np.random.default_rng(seed), [], []
    names = [f"M{size} {kind}" for kind in ("hex nut", "washer", "cap screw") for size in (4, 5, 6, 8)]
    (folder / "images").mkdir(parents=True)
    for number, parts in enumerate(counts):
        picture = backdrop(rng).convert("L").resize((640, 480)).convert("RGB")
        columns, step, side = (12, 52, 20) if parts > 12 else (4, 160, 70)
        for place in range(parts):
            x, y = (step * np.array(divmod(place, columns)[::-1]) + rng.integers(15, 30, 2)).tolist()
            ImageDraw.Draw(picture).ellipse((x, y, x + side - 1, y + side - 1), (215, 215, 215))
            entry = {"image_id": number, "category_id": 1 + 8 * (place % 12), "bbox": [x, y, side, side]}
            annotations.append({"id": len(annotations) + 1, **entry})
        picture.save(folder / f"images/{number}.jpg", quality=95)
        images.append({"id": number, "file_name": f"images/{number}.jpg", "width": 640, "height": 480})
    categories = [{"id": 1 + 8 * place, "name": name} for place, name in enumerate(names)]
    return dump(folder / "coco.json", {"images": images, "annotations": annotations, "categories": categories})
