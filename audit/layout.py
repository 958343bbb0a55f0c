"""Checks of the dataset as a whole: its class lists, its models, and files that are where they should not be."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..core.geometry.transforms import MM_PER_M
from ..core.parts import Part
from ..io.files import read_json
from ..io.meshes.mesh_file import read_mesh
from ..recipe.text import read_yaml
from .dataset import Dataset
from .faults import LEAK, Faults
from .index import Index

_IMAGE_FILE = re.compile(r"(\d{6})\.(jpg|png|txt|hdf5)")


def class_names(dataset: Dataset, categories: Sequence[Mapping[int, Any]]) -> dict[int, str]:
    """BOP scenes from elsewhere name no classes, so theirs are added as they are met."""
    listed = {number: str(entry.get("name", number)) for of_file in categories for number, entry in of_file.items()}
    return dict(dataset.description.get("classes") or listed)


def check_layout(dataset: Dataset, index: Index, categories: Sequence[Mapping[int, Any]], faults: Faults) -> None:
    _check_coco_ids(dataset, index, faults)
    if not dataset.recipe:
        return
    root, classes = dataset.root, dataset.description["classes"]
    failed = f"{len(scenes)} scenes failed; " if (scenes := dataset.description.get("failed_scenes")) else ""
    advice = f"{failed}run the same generate command to finish it"
    faults.expect(dataset.description.get("complete"), "unfinished", advice)
    splits = [split for (split,) in index.database.execute("SELECT DISTINCT split FROM item")]
    for file, of_file in zip(dataset.coco_files, categories, strict=True):
        listed = {number: entry.get("name") for number, entry in of_file.items()}
        faults.expect(listed == classes, "class list", f"{faults.name_of(file)} has {listed}, not {classes}")
    for split in splits if "coco" in dataset.formats else ():
        file = root / f"annotations/instances_{split}.json"
        faults.expect(file.exists(), "missing file", faults.name_of(file))
    if "yolo" in dataset.formats:
        with faults.reading(root / "data.yaml"):
            data: Any = read_yaml((root / "data.yaml").read_bytes(), "data.yaml")
            names = list(data["names"].values()) if isinstance(data["names"], dict) else data["names"]
            wanted = list(classes.values())
            faults.expect(names == wanted, "class list", f"data.yaml has {names}, not {wanted}")
            for split in splits:
                faults.expect(data[split] == f"images/{split}", LEAK, f"data.yaml takes {split} from {data[split]}")
    if dataset.models:
        _check_models(dataset, dataset.models, faults)
    _check_places(dataset, index, faults)


def _check_coco_ids(dataset: Dataset, index: Index, faults: Faults) -> None:
    queries = {
        "is listed twice": "SELECT file, image_id FROM coco_image GROUP BY image_id, file HAVING count(*) > 1",
        "has an annotation id that is used twice": (
            "SELECT file, image_id FROM coco_annotation WHERE id IS NOT NULL GROUP BY file, id HAVING count(*) > 1"
        ),
        "has annotations but is not listed": (
            "SELECT DISTINCT file, image_id FROM coco_annotation AS a WHERE NOT EXISTS "
            "(SELECT 1 FROM coco_image AS i WHERE i.image_id = a.image_id AND i.file = a.file)"
        ),
    }
    for problem, query in queries.items():
        for number, image_id in index.database.execute(query):
            faults.add("COCO ids", f"in {dataset.coco_files[number].name} it {problem}", f"image {image_id}")


def _check_models(dataset: Dataset, models: Path, faults: Faults) -> None:
    infos = {}
    for name in ("camera.json", "test_targets_bop19.json", "test_targets_bop24.json"):
        with faults.reading(models.parent / name):
            read_json(models.parent / name)
    with faults.reading(models / "models_info.json"):
        infos = dict(read_json(models / "models_info.json"))
        listed = {info["category_id"]: info["category"] for info in infos.values()}
        classes = dataset.description["classes"]
        faults.expect(listed == classes, "class list", f"models_info.json has {listed}, not {classes}")
    for number, info in infos.items():
        with faults.reading(path := models / f"obj_{number:0>6}.ply"):
            mesh = read_mesh(path, "mm").mesh
            diameter, (low, high) = MM_PER_M * Part.centred("", mesh).diameter_m, MM_PER_M * mesh.bounds_m
            stated = [info["diameter"], *(info[f"{name}_{axis}"] for name in ("min", "size") for axis in "xyz")]
            agree = np.allclose(stated, [diameter, *low, *(high - low)], rtol=0, atol=0.002 * diameter)
            detail = (
                f"{path.name} is {diameter:.4g} mm across; models_info.json says {info['diameter']:.4g}, or another box"
            )
            faults.expect(agree, "model size", detail)


def _image_files(root: Path) -> Iterator[tuple[Path, str, str | None]]:
    """Each with the split and the scene that its folder stands for."""
    folders: list[tuple[Path, str, str | None]] = [(folder, "", None) for folder in root.glob("hdf5/")]
    folders += [(folder, folder.name, None) for kind in ("images", "labels") for folder in root.glob(f"{kind}/*/")]
    folders += [(rgb, rgb.parts[-3].removesuffix("_pbr"), rgb.parent.name) for rgb in root.glob("bop/*_pbr/*/rgb")]
    for folder, split, scene in folders:
        yield from ((Path(entry), split, scene) for entry in os.scandir(folder))


def _check_places(dataset: Dataset, index: Index, faults: Faults) -> None:
    def check(image_id: Any, split: str, scene: str | None, name: str) -> None:
        known = index.items(range(image_id, image_id + 1)) if isinstance(image_id, int) else []
        if not known:
            faults.add("stray image", f"{name} is no image of this dataset")
        elif split not in ("", (item := known[0]).split):
            detail = f"scene {item.scene} is in {item.split}, but {name} is in {split}"
            faults.add(LEAK, detail, f"image {image_id:06d}")
        elif scene not in (None, f"{item.scene:06d}"):
            faults.add("stray image", f"{name} belongs to scene {item.scene}", f"image {image_id:06d}")

    for path, split, scene in _image_files(dataset.root):
        if not path.name.startswith(".") and path.suffix not in (".cache", ".npy", ".db", ".ini"):  # trainers' litter
            match = _IMAGE_FILE.fullmatch(path.name)
            check(int(match[1]) if match else None, split, scene, faults.name_of(path))
    for number, image_id in index.database.execute("SELECT file, image_id FROM coco_image"):
        file = dataset.coco_files[number]
        check(image_id, file.stem.removeprefix("instances_"), None, f"image {image_id} of {file.name}")
