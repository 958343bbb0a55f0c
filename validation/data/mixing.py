"""Synthetic and real pictures in one training set, or in two stages."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError, suggestion
from ...core.portable.names import folded
from ...core.seeds import stream
from ...io.datasets.class_names import new_names, same_names
from ...io.datasets.sets import ImageSet, joined
from ...io.files import write_json
from ...io.images import open_picture
from ...io.output_folders import new_folder, refuse_filled
from ...recipe.settings import MAX_IMAGES
from .leaks import without_copies
from .reading import open_splits, open_test, training_part
from .writing import LABEL_FORMATS, write_set


@dataclass(frozen=True)
class Mix:
    """The options of `partsynth mix`."""

    synthetic: Sequence[Path]
    real: Sequence[Path]
    test: Sequence[Path] = ()
    real_fraction: float | None = None
    real_images: int | None = None
    images: int | None = None
    stages: bool = False
    size: int | None = None
    renamed: Mapping[str, str] = field(default_factory=dict)
    drop_copies: bool = False
    seed: int = 0
    formats: Sequence[str] = LABEL_FORMATS


def mix(request: Mix, out: Path) -> dict[str, Any]:
    """Writes the set, and returns what its mix.json holds."""
    refuse_filled(out)
    opened = {path: open_splits(path) for path in (*request.synthetic, *request.real)}
    tests = [*map(open_test, request.test), *(opened[p]["test"] for p in request.real if "test" in opened[p])]
    if not tests:
        raise InputError("Name your test photographs with --test, so that they can be kept out of the training data.")
    classes, new_spellings = _classes(request, opened)
    dropped, test_hashes = 0, [test.hash for test in tests]

    def clean(parts: list[ImageSet]) -> ImageSet:
        nonlocal dropped
        renamed = (part.with_classes(classes, new_spellings) for part in parts)
        kept = joined([without_copies(part, tests, request.drop_copies, "--drop-copies") for part in renamed])
        dropped += sum(len(part.samples) for part in parts) - len(kept.samples)
        return kept

    synthetic, real = (
        clean([training_part(opened[path], path) for path in dict.fromkeys(paths)])
        for paths in (request.synthetic, request.real)
    )

    def validation(paths: Sequence[Path]) -> dict[str, ImageSet]:
        """Not a val split that serves as the test set: a trainer would choose its weights by it."""
        parts = [part for path in paths if (part := opened[path].get("val")) and part.hash not in test_hashes]
        return {"val": clean(parts)} if parts else {}

    synthetic_val, real_val = validation(request.synthetic), validation(request.real)
    if request.real_images is not None:
        real = drawn_exactly(real, request.real_images, request.seed)
    synthetic, real = at_fraction(
        synthetic, real, request.real_fraction, request.images, request.seed, not request.stages
    )
    if request.stages and not (synthetic.samples and real.samples):
        raise InputError("Two stages need both synthetic and real pictures. Choose a --real-share between 0 and 1.")
    val = real_val or synthetic_val
    stages = {"pretrain": {"train": synthetic, **synthetic_val}, "finetune": {"train": real, **val}}
    with new_folder(out) as folder:
        wanted = stages if request.stages else {"": {"train": joined([synthetic, real]), **val}}
        written = {
            name: write_set(folder / name, splits, request.size, request.formats) for name, splits in wanted.items()
        }
        record = {
            "synthetic_images": len(synthetic.samples),
            "real_images": len(real.samples),
            "distinct_real_images": len({sample.path for sample in real.samples}),
            "real_share": len(real.samples) / (len(real.samples) + len(synthetic.samples)),
            "copies_left_out": dropped,
            "validation": "real" if real_val else "synthetic" if synthetic_val else None,
            "classes": list(classes.values()),
            "classes_not_in_real": [name for key, name in classes.items() if key not in real.used_classes],
            "test_hashes": test_hashes,
            "channels": {name or "mixed": channel_statistics(splits["train"]) for name, splits in written.items()},
        }
        write_json(folder / "mix.json", record, indent=2)
    return record


def drawn_exactly(images: ImageSet, count: int, seed: int) -> ImageSet:
    if count > len(images.samples):
        raise InputError(f"{count} pictures are needed from {images.origin}, which has {len(images.samples)} to give.")
    return images.drawn(count, stream(seed, 0, "draw"))


def at_fraction(
    synthetic: ImageSet, real: ImageSet, fraction: float | None, total: int | None, seed: int, repeat: bool = True
) -> tuple[ImageSet, ImageSet]:
    """Without a `total`, all synthetic pictures are kept. Real ones are repeated where there are too few."""
    if fraction is None:
        real_count = len(real.samples) if total is None else min(len(real.samples), total)
    elif total is not None:
        real_count = round(fraction * total)
    else:
        real_count = len(real.samples) if fraction == 1 else round(len(synthetic.samples) * fraction / (1 - fraction))
    synthetic_count = total - real_count if total is not None else len(synthetic.samples) * (fraction != 1)
    if real_count + synthetic_count > MAX_IMAGES:
        raise InputError(f"That --real-share takes {real_count:,} real pictures. A mix holds at most {MAX_IMAGES:,}.")
    real_count = real_count if repeat else min(real_count, len(real.samples))
    return drawn_exactly(synthetic, synthetic_count, seed), repeated(real, real_count, seed)


def repeated(images: ImageSet, count: int, seed: int) -> ImageSet:
    repeats, rest = divmod(count, len(images.samples))
    return images.holding([*list(images.samples) * repeats, *drawn_exactly(images, rest, seed).samples])


def channel_statistics(images: ImageSet) -> dict[str, list[float]]:
    """Of red, green and blue over all pixels, where white is 1."""
    counts = np.zeros((3, 256))
    for (path, size), repeats in Counter((sample.path, sample.size) for sample in images.samples).items():
        counts += repeats * np.reshape(open_picture(path, size).histogram(), (3, 256))
    fractions, levels = counts / counts.sum(axis=1, keepdims=True), np.linspace(0, 1, 256)
    mean = fractions @ levels
    deviation = np.sqrt((fractions * (levels - mean[:, None]) ** 2).sum(axis=1))
    return {"mean": mean.round(6).tolist(), "std": deviation.round(6).tolist()}


def _classes(request: Mix, opened: Mapping[Path, Mapping[str, ImageSet]]) -> tuple[dict[int, str], dict[str, str]]:
    """The synthetic sets' classes with those that renaming brings in, and what each renamed class is to be called."""

    def listed(paths: Sequence[Path]) -> dict[int, str]:
        return dict(joined([part.holding(()) for path in paths for part in opened[path].values()]).classes)

    known, synthetic = listed(list(opened)), listed(request.synthetic)
    for old in request.renamed:
        if not same_names([old], known.values()):
            raise InputError(f"--rename: no set has the class '{old}'. {suggestion(old, known.values())}")
    # Where one set has both Nut and nut, renaming the first must leave the second alone in all sets.
    olds, meant = set(map(folded, request.renamed)), same_names(known.values(), request.renamed)
    renamed = {name: name for name in known.values() if folded(name) in olds and name not in meant}
    renamed |= request.renamed
    names = new_names(synthetic, renamed)
    stays = same_names(names.values(), synthetic.values())
    classes = {key: name for key, name in synthetic.items() if stays.get(names[key]) == name}
    present = same_names(request.renamed.values(), classes.values())
    for new in dict.fromkeys(request.renamed.values()):
        if new and new not in present:
            classes[max(*synthetic, *classes, 0) + 1] = new
    # Ids count from 1, since many trainers keep 0 for the background.
    return classes if min(classes, default=1) > 0 else dict(enumerate(classes.values(), 1)), renamed
