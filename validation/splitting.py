"""One set of photographs, cut into a part to train on and a part to test on."""

from pathlib import Path

from ..core.errors import InputError
from .folders import new_folder, refuse_filled
from .leaks import without_copies
from .sets import ImageSet, numbered_scenes
from .writing import write_set


def split(images: ImageSet, train: int, out: Path) -> dict[str, ImageSet]:
    """The first `train` pictures train. A random draw would put neighbouring frames of a video on both sides.

    Those that share a scene with a later picture join it in the test part, and copies of test pictures are left out.
    """
    refuse_filled(out)
    if train >= len(images.samples):
        raise InputError(f"{images.origin} has {len(images.samples)} pictures, so {train} leave none to test on.")
    scenes = numbered_scenes(images.samples)
    tested = set(scenes[train:])
    training, test = (
        images.holding(
            sample for sample, scene in zip(images.samples, scenes, strict=True) if (scene in tested) == side
        )
        for side in (False, True)
    )
    if not training.samples:
        raise InputError(f"The first {train} pictures of {images.origin} hold no whole scene. Ask for more.")
    parts = {"train": without_copies(training, [test], True, ""), "test": test}
    with new_folder(out) as folder:
        write_set(folder, parts)
    return parts
