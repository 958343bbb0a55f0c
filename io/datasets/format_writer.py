"""What `generate` asks of each format that it writes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from ...core.frame import Frame
from ...core.parts import Library
from ...core.task import SceneTask
from ...recipe.settings import FileSettings, Recipe
from .formats.bop_models import ModelPlan
from .sets import Label


@dataclass(frozen=True)
class Contents:
    """A whole dataset. `listed(key, *splits)` streams one list of the scenes' records, such as their images."""

    recipe: Recipe
    library: Library
    models: ModelPlan
    splits: Sequence[str]
    listed: Callable[..., Iterator[Any]]


@dataclass
class FormatWriter:
    """One scene in one format, which overrides what it needs. Files are written through `io.files`, to be recorded."""

    out: Path
    recipe: Recipe
    library: Library
    task: SceneTask
    model_ids: Mapping[int, int]
    uses_images: ClassVar[bool] = False  # whether its labels are for the pictures in images/SPLIT

    def pictures(self, frame: Frame) -> dict[Path, Frame]:
        """Where it wants the picture, which is encoded once for all formats and linked."""
        path = self.out / "images" / self.task.split / picture_name(frame, self.recipe.files)
        return {path: frame} if self.uses_images else {}

    def add(self, frame: Frame, labels: Sequence[Label]) -> None:
        """Writes one image's files. `labels` are those of its visible targets."""

    def finish(self) -> None:
        """Writes the files that span the scene."""

    def listed(self) -> dict[str, list[Any]]:
        """Further lists for the scene's record, which `write_shared` can stream."""
        return {}

    @staticmethod
    def write_shared(out: Path, dataset: Contents) -> None:
        """Writes the files that span the dataset."""


def picture_name(frame: Frame, settings: FileSettings) -> str:
    return f"{frame.image_id:06d}.{settings.picture}"
