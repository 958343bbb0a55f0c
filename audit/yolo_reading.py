"""One image's YOLO labels."""

import numpy as np

from ..io.datasets.yolo import keypoint_count
from .dataset import Dataset
from .faults import Faults
from .index import Item
from .reading import Instance, Pictures, Reading


def read_yolo(dataset: Dataset, item: Item, pictures: Pictures, faults: Faults) -> Reading | None:
    assert dataset.recipe
    camera, files = dataset.recipe.camera.pinhole, dataset.recipe.files
    class_ids = list(dataset.description["classes"])
    picture_path = dataset.root / f"images/{item.split}/{item.image_id:06d}.{files.picture}"
    picture, path = pictures.read(picture_path), dataset.root / f"labels/{item.split}/{item.image_id:06d}.txt"
    with faults.reading(path):
        instances = []
        for position, *numbers in filter(None, map(str.split, path.read_text().splitlines())):
            shares = np.array(numbers[: len(numbers) - 3 * keypoint_count(dataset.recipe)], float).reshape(-1, 2)
            if len(shares) < 2 or (len(shares) == 2) != (files.yolo == "boxes"):
                raise ValueError(f"a line with {len(numbers)} numbers does not hold {files.yolo}")
            points = np.array([shares[0] - shares[1] / 2, shares[0] + shares[1] / 2]) if len(shares) == 2 else shares
            faults.expect(
                (np.abs(points - 0.5) < 0.50001).all(), "outside the picture", f"YOLO has {' '.join(numbers[:4])}"
            )
            points = points * (camera.width, camera.height)
            if faults.expect(
                0 <= int(position) < len(class_ids), "unknown class", f"YOLO has the class index {position}"
            ):
                box = *points.min(axis=0).tolist(), *np.ptp(points, axis=0).tolist()
                instances.append(Instance(class_ids[int(position)], box, sliver=False))
        return Reading("YOLO", instances, picture, picture_path)
    return None
