"""One set of photographs, cut into a part to train on and a part to test on."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from ...core.errors import InputError
from ...io.datasets.sets import UNSPLIT, ImageSet, Sample, split_of
from ...io.output_folders import new_folder, refuse_filled
from .leaks import without_copies
from .writing import LABEL_FORMATS, write_set

# Label Studio puts a hash before a name, where a camera may put a date. Roboflow puts one after it.
_UPLOAD_MARKS = re.compile(r"^(?!20\d{6})[0-9a-f]{8}-(?![0-9a-f]{4}-[0-9a-f]{4}-)|\.rf\.\w+$")


def split(images: ImageSet, train: int, out: Path, formats: Collection[str] = LABEL_FORMATS) -> dict[str, ImageSet]:
    """The first `train` pictures train. A random draw would put neighbouring frames of a video on both sides.

    Those that share a scene with a later picture join it in the test part, and copies of test pictures are left out.
    """
    refuse_filled(out)
    if train >= len(images.samples):
        raise InputError(f"{images.origin} has {len(images.samples)} pictures, so {train} leave none to test on.")
    samples = _as_taken(images.samples)
    tested = {sample.scene for sample in samples[train:]}
    training, test = (images.holding(one for one in samples if (one.scene in tested) == side) for side in (False, True))
    if len({sample.scene for sample in samples}) == 1:
        raise InputError(f"All pictures of {images.origin} are of one scene, so none can test the others. Add scenes.")
    if not training.samples:
        raise InputError(f"The first {train} pictures of {images.origin} hold no whole scene. Ask for more.")
    parts = {"train": without_copies(training, [test], True, ""), "test": test}
    with new_folder(out) as folder:
        write_set(folder, parts, formats=formats)
    return parts


def _as_taken(samples: Sequence[Sample]) -> list[Sample]:
    """Names that differ only in their numbers follow those, so frame2 comes before frame10. Others keep their order."""
    series: dict[tuple[str, ...], int] = {}

    def place(sample: Sample) -> tuple[int, list[int]]:
        folders = [name for name in sample.path.parent.parts if split_of(name) == UNSPLIT]
        name = _UPLOAD_MARKS.sub("", sample.path.stem)
        pieces = re.split(r"(\d+)", "/".join([*folders, name]).casefold())
        return series.setdefault(tuple(pieces[::2]), len(series)), list(map(int, pieces[1::2]))

    return sorted(samples, key=place)
