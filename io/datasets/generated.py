"""What a dataset that PartSynth generated says of itself, beyond its label files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...recipe.text import read_yaml
from .label_files import entry_of, read_document, read_text, whole


def failed_scenes(description: Mapping[str, Any]) -> set[int]:
    """The scenes without which a dataset was put together. None while it is being written, or if it was stopped.

    A run carries the failures of the one before it along, but counts the images only at its end.
    """
    if description.get("complete") or "counts" not in description:
        return set()
    return {entry["scene"] if isinstance(entry, dict) else entry for entry in description.get("failed_scenes", ())}


def missing_images(path: Path) -> int:
    """How many a dataset lacks because their scenes failed. Refuses one that is unfinished for any other reason."""
    if not (root := _root_of(path)):
        return 0
    with entry_of(root / "dataset.json"):
        description = read_document(root / "dataset.json")
        if description.get("generator") != "partsynth" or description["complete"]:
            return 0
        if not failed_scenes(description):
            raise InputError(f"{root} is not finished. Let its `partsynth generate` command end, or run it again.")
        return whole(_recipe(root)["images"]) - description["counts"]["images"]


def yolo_shape(path: Path) -> str | None:
    """The recipe's `files.yolo`. COCO has a mask for every render, so it does not tell what the user trains on."""
    if not (root := _root_of(path)):
        return None
    with entry_of(root / "recipe.yaml"):
        return _recipe(root).get("files", {}).get("yolo")


def _root_of(path: Path) -> Path | None:
    """From the dataset's folder, its data.yaml, or one of its COCO files."""
    path = path.absolute()
    root = path if path.is_dir() else path.parents[path.parent.name == "annotations"]
    return root if all((root / name).is_file() for name in ("dataset.json", "recipe.yaml")) else None


def _recipe(root: Path) -> Any:
    return read_yaml(read_text(root / "recipe.yaml"), str(root / "recipe.yaml"))
