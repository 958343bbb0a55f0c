"""Pictures, or windows in them, as the backbone sees them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from PIL import Image
from torch import Tensor

from ...core.geometry.transforms import Array
from ...core.progress import ahead, counted
from ...io.datasets.sets import Sample
from ...io.files import replacing
from ...io.images import content_hash, open_picture
from .backbone import Backbone


@dataclass(frozen=True, eq=False)
class Window:
    """`box` is x1, y1, x2, y2 in the picture. It is resized so that its longer side has this many `cells`."""

    sample: Sample
    box: tuple[int, int, int, int]
    cells: int

    @classmethod
    def whole(cls, sample: Sample, cells: int) -> "Window":
        return cls(sample, (0, 0, *sample.size), cells)


class Features:
    """The backbone's view of windows, kept in a folder under a hash of what it was made from."""

    def __init__(self, backbone: Backbone, folder: Path | None) -> None:
        self.backbone, self._folder = backbone, folder

    def each(self, windows: Sequence[Window], what: str) -> Iterator[tuple[Window, Image.Image, Array]]:
        """With the whole picture of each."""
        pictures = ahead(lambda window: open_picture(window.sample.path, window.sample.size), windows)
        for window, picture in zip(counted(windows, what), pictures, strict=True):
            is_kept = (path := self._path(window)) and path.is_file()
            yield window, picture, self.kept(window) if is_kept else self._made(window, picture)

    def kept(self, window: Window) -> Array:
        """Once `each` has passed it."""
        path = self._path(window)
        assert path
        return np.load(path, mmap_mode="r")

    def _path(self, window: Window) -> Path | None:
        name = "_".join(map(str, (content_hash(window.sample.path), *window.box, window.cells)))
        return self._folder and self._folder / self.backbone.hash[:16] / f"{name}.npy"

    def _made(self, window: Window, picture: Image.Image) -> Array:
        pixels = self.backbone.as_batch([picture.crop(window.box)])
        features = self.backbone.feature_maps(resized(pixels, window.cells, self.backbone.patch))[0].cpu().numpy()
        if self._folder and (path := self._path(window)):
            lock = FileLock(self._folder / ".lock")  # several runs may share the folder
            with lock, replacing(path) as temporary, temporary.open("wb") as file:
                np.save(file, features)
        return features


def resized(pictures: Tensor, cells: int, patch: int) -> Tensor:
    """To whole cells, this many on the longer side."""
    longer = torch.sym_max(*pictures.shape[2:])
    size = [torch.sym_max((2 * side * cells + longer - 1) // (2 * longer), 2) * patch for side in pictures.shape[2:]]
    return torch.nn.functional.interpolate(pictures, size, mode="bicubic", antialias=True).clamp(0, 1)
