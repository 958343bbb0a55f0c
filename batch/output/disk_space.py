"""Whether a dataset will fit on its disk."""

import os
import shutil
import tempfile
from pathlib import Path

from ...core.errors import InputError, PartSynthError
from ...core.progress import bytes_text
from ...io.datasets.scene_records import STATE_FOLDER
from ...recipe.settings import Recipe

# From a plain backdrop with few parts to a noisy room with many.
_BYTES_PER_PIXEL = {
    "hdf5": (1.0, 5.0),
    "bop": (0.05, 1.5),
    "jpg": (0.02, 0.6),
    "png": (0.8, 2.8),
    "normals": (0.2, 8.0),
}
BLOCK_BYTES = 4096
_FILES = {"hdf5": (0, 1), "yolo": (1, 1), "coco": (0, 2), "bop": (3, 40)}


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free


def bytes_per_image(recipe: Recipe) -> tuple[float, float]:
    """The least and the most that is usual. Small files take a whole block each."""
    kinds = [name for name in recipe.outputs if name in _BYTES_PER_PIXEL]
    kinds += [recipe.files.picture] * (recipe.outputs != ("hdf5",))
    kinds += ["normals"] * (recipe.files.normals and "hdf5" in recipe.outputs)
    camera = recipe.camera.pinhole
    least, most = (
        camera.width * camera.height * sum(_BYTES_PER_PIXEL[kind][end] for kind in kinds)
        + BLOCK_BYTES * sum(_FILES.get(name, (0, 1))[end] for name in recipe.outputs)
        for end in (0, 1)
    )
    return least, most


def check_free_space(out: Path, recipe: Recipe, images: int) -> list[str]:
    """Refuses a job that cannot fit, and returns a note if it may not."""
    (least, most), free = (images * size for size in bytes_per_image(recipe)), free_bytes(out)
    need = f"{images:,} images take {bytes_text(least)} to {bytes_text(most)}, and {out} has {bytes_text(free)} free."
    if free < least:
        raise InputError(f"There is not enough disk space: {need} Make room, or choose another output folder.")
    return [f"The disk may fill up: {need} --estimate gives a closer figure."] if free < most else []


def check_still_writable(out: Path, recipe: Recipe) -> None:
    """By trying, which also finds a spent quota and a lost network drive."""
    try:
        with tempfile.TemporaryFile(dir=out / STATE_FOLDER) as file:
            file.write(os.urandom(round(bytes_per_image(recipe)[1])))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise PartSynthError(
            f"Cannot write to {out}: {error.strerror}. Mend that, and the same command carries on from here."
        ) from None
