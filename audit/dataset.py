"""What kind of dataset a path holds: one of ours, or labels or BOP scenes made elsewhere."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.version import DATASET_FORMAT
from ..io.datasets.formats import coco
from ..io.datasets.registry import format_of
from ..io.files import read_json
from ..recipe.settings import PROCEDURES, IgnoreRegionSettings, Recipe
from ..recipe.text import load_recipe


@dataclass(frozen=True)
class Dataset:
    """Only generated ones have a recipe and a description, and only they are held to our conventions.

    `label_set` is one in another format than COCO or BOP. The index holds it as COCO entries.
    """

    root: Path
    formats: tuple[str, ...]
    coco_files: tuple[Path, ...] = ()
    bop_scenes: tuple[Path, ...] = ()
    models: Path | None = None
    picture_folder: Path | None = None
    recipe: Recipe | None = None
    description: Mapping[str, Any] = field(default_factory=dict)
    label_set: Path | None = None

    def slivers(self, image_id: int, procedure: str) -> IgnoreRegionSettings:
        """The rule by which a generated image was labelled."""
        assert self.recipe
        makers = self.description.get("made_by", [{**self.description.get("versions", {}), "images": [[0, image_id]]}])
        ranges = (ends for maker in makers if maker.get("partsynth") == "0.1.0" for ends in maker["images"])
        if any(first <= image_id <= last for first, last in ranges):  # it had one rule for all procedures
            return self.recipe.slivers
        return self.recipe.slivers_in(procedure)


def open_dataset(path: Path, picture_folder: Path | None = None) -> Dataset:
    path = path.resolve()
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    root = path if path.is_dir() else path.parent
    if path.is_dir() or path.name in ("dataset.json", "scene_gt.json"):
        if ((root / "recipe.yaml").exists() and (root / "dataset.json").exists()) or (root / ".partsynth").exists():
            return _generated(root)
        for pattern in ("", "*/", "*/*/"):
            if scenes := sorted(file.parent for file in root.glob(f"{pattern}scene_gt.json")):
                folders = (parent / name for parent in scenes[0].parents[:2] for name in ("models", "models_cad"))
                models = next(filter(Path.is_dir, folders), None)
                return Dataset(root, ("bop",), bop_scenes=tuple(scenes), models=models)
    if (found := format_of(path)) is None:
        raise InputError(f"{path} holds no PartSynth dataset, and no COCO, YOLO, Pascal VOC, LabelMe or BOP labels.")
    if found is coco:
        return Dataset(root, ("coco",), coco_files=tuple(coco.files_in(path)), picture_folder=picture_folder)
    return Dataset(root, ("coco",), label_set=path)


class DamagedDatasetError(InputError):
    """The two files that say what a dataset should hold cannot be read."""

    exit_status = 1


def _generated(root: Path) -> Dataset:
    try:
        description = read_json(root / "dataset.json")
        if description["format"] > DATASET_FORMAT:
            raise InputError(f"{root} was made by a newer PartSynth. Upgrade to check it.")
        description["classes"] = {int(number): str(name) for number, name in description["classes"].items()}
        procedures = tuple(key.partition(" ")[2] for key in description["input_hashes"] if " " in key)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedDatasetError(f"{root / 'dataset.json'} is missing or damaged ({error}).") from None
    try:
        recipe = load_recipe(root / "recipe.yaml", custom_procedures=tuple(set(procedures) - set(PROCEDURES)))
    except InputError as error:
        raise DamagedDatasetError(f"The dataset's recipe.yaml is missing or damaged. {error}") from None
    if not recipe.procedures:
        raise DamagedDatasetError(f"{root / 'recipe.yaml'} is not the resolved recipe that the dataset was made with.")
    coco_files = tuple(sorted(root.glob("annotations/instances_*.json"))) if "coco" in recipe.outputs else ()
    models = root / "bop/models" if "bop" in recipe.outputs else None
    return Dataset(root, recipe.outputs, coco_files, models=models, recipe=recipe, description=description)
