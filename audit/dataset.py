"""What kind of dataset a path holds: one of ours, or a COCO file or BOP scenes made elsewhere."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.version import DATASET_FORMAT
from ..io.files import read_json
from ..recipe.settings import PROCEDURES, Recipe, SliverSettings
from ..recipe.text import load_recipe


@dataclass(frozen=True)
class Dataset:
    """Only our own have a recipe and a description, and only they are held to our conventions."""

    root: Path
    formats: tuple[str, ...]
    coco_files: tuple[Path, ...] = ()
    bop_scenes: tuple[Path, ...] = ()
    models: Path | None = None
    picture_folder: Path | None = None
    recipe: Recipe | None = None
    description: Mapping[str, Any] = field(default_factory=dict)

    def slivers(self, image_id: int, procedure: str) -> SliverSettings:
        """The rule by which one of our own images was labelled."""
        assert self.recipe
        return self.recipe.slivers.for_procedure(procedure)


def open_dataset(path: Path, picture_folder: Path | None = None) -> Dataset:
    path = path.resolve()
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_file() and path.name not in ("dataset.json", "scene_gt.json"):
        if path.suffix.lower() != ".json":
            raise InputError(f"{path} is neither a dataset's folder nor a COCO file (.json).")
        return Dataset(path.parent, ("coco",), coco_files=(path,), picture_folder=picture_folder)
    root = path if path.is_dir() else path.parent
    if ((root / "recipe.yaml").exists() and (root / "dataset.json").exists()) or (root / ".partsynth").exists():
        return _own(root)
    for pattern in ("", "*/", "*/*/"):
        if scenes := sorted(file.parent for file in root.glob(f"{pattern}scene_gt.json")):
            folders = (parent / name for parent in scenes[0].parents[:2] for name in ("models", "models_cad"))
            return Dataset(root, ("bop",), bop_scenes=tuple(scenes), models=next(filter(Path.is_dir, folders), None))
    files = [*root.glob("*coco*.json"), *root.glob("instances*.json"), *root.glob("annotations/instances*.json")]
    if files := files or list(root.glob("annotations.json")):
        return Dataset(root, ("coco",), coco_files=tuple(sorted(set(files))), picture_folder=picture_folder)
    raise InputError(
        f"{root} holds no PartSynth dataset, BOP scene or COCO file. Name the COCO file itself, if it has one."
    )


class DamagedDatasetError(InputError):
    """The two files that say what a dataset should hold cannot be read."""

    exit_status = 1


def _own(root: Path) -> Dataset:
    try:
        description = read_json(root / "dataset.json")
        if description["format"] > DATASET_FORMAT:
            raise InputError(f"{root} was made by a newer PartSynth. Upgrade to check it.")
        description["classes"] = {int(number): str(name) for number, name in description["classes"].items()}
        own_procedures = tuple(key.partition(" ")[2] for key in description["input_hashes"] if " " in key)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedDatasetError(f"{root / 'dataset.json'} is missing or damaged ({error}).") from None
    try:
        recipe = load_recipe(root / "recipe.yaml", own_procedures=tuple(set(own_procedures) - set(PROCEDURES)))
    except InputError as error:
        raise DamagedDatasetError(f"The dataset's recipe.yaml is missing or damaged. {error}") from None
    if not recipe.procedures:
        raise DamagedDatasetError(f"{root / 'recipe.yaml'} is not the resolved recipe that the dataset was made with.")
    coco_files = tuple(sorted(root.glob("annotations/instances_*.json"))) if "coco" in recipe.outputs else ()
    models = root / "bop/models" if "bop" in recipe.outputs else None
    return Dataset(root, recipe.outputs, coco_files, models=models, recipe=recipe, description=description)
