"""Test pictures among the training data, also after resizing, cropping, flipping, tilting or a change of tone.

A likeness of the whole picture only makes a suspect, since a fixed camera makes all photographs alike. A suspect is
aligned, and is a copy if most of the labelled objects are then the same in both.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import mode

import numpy as np
from PIL import Image
from scipy import ndimage, optimize

from ...core.errors import InputError
from ...core.frame import Box
from ...core.geometry.transforms import Array
from ...core.progress import ahead
from ...io.datasets.sets import ImageSet, Sample
from ...io.images import content_hash, open_picture
from .tilts import Originals, Tilt, pattern_of

SIDE, SKETCH_SIDE = 128, 16
SUSPECT_LIKENESS, SUSPECTS = 0.65, 3
SAME_OBJECT_RESIDUAL, GREY_TOLERANCE = 0.22, 2.0
TILTED_LIKENESS, SAME_BACKDROP_FRACTION = 0.6, 0.8
_BATCH = 64

# Scale and shift, in a picture that spans -1 to 1: itself, crops of it, and pictures of which it is a crop.
_CORNERS = ((0, 0), *product((-1, 1), repeat=2))
_WINDOWS = [
    *(((side, side), ((1 - side) * y, (1 - side) * x)) for side in (0.9, 0.8) for y, x in _CORNERS),
    *((scale, (0, 0)) for scale in ((1, 1), (1, 0.75), (0.75, 1), (1.1, 1.1), (1.25, 1.25), (1, 1.33), (1.33, 1))),
]
_TILES = np.array([(y, x, y + 0.25, x + 0.25) for y, x in product(np.arange(-1, 1, 0.25), repeat=2)])


@dataclass(frozen=True, eq=False)
class _Thumbnail:
    """Grey, square and without padding. `boxes` are top, left, bottom and right, from -1 to 1."""

    grey: Array
    boxes: Array
    aspect: float


def without_copies(training: ImageSet, tests: Sequence[ImageSet], drop: bool, option: str) -> ImageSet:
    """Refuses the set unless it may `drop` them. `option` is how the user allows that."""
    held_out = [sample for test in tests for sample in test.samples]
    copies = dict(find_copies(training.samples, held_out))
    if copies and not drop:
        pairs = [f"\n  {training.samples[copy].path} is {held_out[test].path}" for copy, test in copies.items()]
        raise InputError(
            f"{training.origin} holds {len(copies)} test picture(s) or near-copies of them, which would flatter the "
            f"score. Take them out, or leave them out with {option}.{''.join(pairs[:10])}"
        )
    if len(copies) == len(training.samples):
        raise InputError(f"Every picture of {training.origin} is a test picture or a near-copy of one.")
    return training.holding(sample for place, sample in enumerate(training.samples) if place not in copies)


def find_copies(samples: Sequence[Sample], tests: Sequence[Sample]) -> Iterator[tuple[int, int]]:
    """Positions of a sample, and of the test picture that it copies."""
    if not tests:
        return
    by_hash = {content_hash(test.path): place for place, test in enumerate(tests)}
    originals = list(ahead(_thumbnail, tests))
    windows = np.array([sketch(_window(thumb.grey, *window)) for thumb in originals for window in _WINDOWS])
    tilted = _TiltedCopies(originals)
    for start in range(0, len(samples), _BATCH):
        batch = samples[start : start + _BATCH]
        thumbnails = list(ahead(_thumbnail, batch))
        turned = np.array([_turned(sketch(thumb.grey), turn) for thumb in thumbnails for turn in range(8)])
        likeness = turned.reshape(len(turned), -1) @ windows.reshape(len(windows), -1).T
        for offset, table in enumerate(likeness.reshape(len(batch), 8, len(tests), len(_WINDOWS))):
            original = by_hash.get(content_hash(batch[offset].path))
            if original is None:
                original = _original_of(thumbnails[offset], table, originals)
            if original is None:
                original = tilted.original_of(thumbnails[offset])
            if original is not None:
                yield start + offset, original


def sketch(grey: Array) -> Array:
    """The coarse pattern of light and dark. The dot product of two is their likeness."""
    small = np.asarray(Image.fromarray(grey).resize((SKETCH_SIDE,) * 2, Image.Resampling.BILINEAR), np.float32)
    pattern = small - ndimage.gaussian_filter(small, 3)
    return pattern / max(float(np.linalg.norm(pattern)), 1e-3)


def _thumbnail(sample: Sample) -> _Thumbnail:
    picture = open_picture(sample.path, sample.size, (2 * SIDE, 2 * SIDE)).convert("L")
    pixels = np.asarray(picture, np.float32)
    rows, columns = (np.ptp(pixels, axis=axis) > 6 for axis in (1, 0))
    content = Box.around(np.outer(rows, columns))
    # Padding, as YOLO tools add it, is along one axis. A plain backdrop all round is part of the picture.
    padded = max(content.width, content.height) == 2 * SIDE and min(content.width, content.height) >= SIDE / 2
    content = content if padded else Box(0, 0, 2 * SIDE, 2 * SIDE)
    boxes = np.array([label.box for label in sample.objects]).reshape(-1, 2, 2).cumsum(axis=1) * 2 * SIDE / sample.size
    boxes = 2 * (boxes - content[:2]) / (content.width, content.height) - 1
    aspect = sample.size[0] * content.width / (sample.size[1] * content.height)
    return _Thumbnail(np.asarray(picture.resize((SIDE, SIDE), box=content)), boxes[..., ::-1].reshape(-1, 4), aspect)


def _window(grey: Array, scale: tuple[float, float], shift: tuple[float, float]) -> Array:
    rows, columns = (
        ((np.linspace(-1, 1, SIDE) * size + move + 1) * (SIDE - 1) / 2).round().clip(0, SIDE - 1).astype(int)
        for size, move in zip(scale, shift, strict=True)
    )
    return np.ascontiguousarray(grey[rows][:, columns])


def _turned(pixels: Array, turn: int) -> Array:
    return np.rot90(pixels[:, ::-1] if turn >= 4 else pixels, turn)


def _original_of(candidate: _Thumbnail, likeness: Array, originals: Sequence[_Thumbnail]) -> int | None:
    best = likeness.max(axis=(0, 2))
    for suspect in np.argsort(-best)[:SUSPECTS]:
        if best[suspect] >= SUSPECT_LIKENESS:
            turn, window = divmod(int(likeness[:, suspect].argmax()), len(_WINDOWS))
            scale, shift = map(np.array, _WINDOWS[window])
            grey, original = _turned(candidate.grey, turn), originals[suspect]
            affine = _refined(np.append(np.diag(1 / scale), -shift / scale), grey, original.grey)
            if _is_copy(original, _warped(_blurred(grey, 1), affine)):
                return int(suspect)
    return None


class _TiltedCopies:
    def __init__(self, originals: Sequence[_Thumbnail]) -> None:
        patterns, aspects = [pattern_of(one.grey) for one in originals], [one.aspect for one in originals]
        self._originals, self._usual_aspect = originals, mode(aspects)
        self._as_taken, self._squared = Originals(patterns, aspects), Originals(patterns, [1.0] * len(patterns))
        self._coarse = np.array([_blurred(one.grey, 1)[::4, ::4] for one in originals], np.float32)

    def original_of(self, candidate: _Thumbnail) -> int | None:
        pattern = pattern_of(candidate.grey)
        # It may have been stretched afterwards, from a canvas that tilting had made squarer, or stretched first.
        aspects = dict.fromkeys([candidate.aspect, self._usual_aspect, self._usual_aspect**0.4, 1])
        tilts = [tilt for aspect in aspects for tilt in self._as_taken.tilts(pattern, aspect)]
        if candidate.aspect != self._usual_aspect:
            tilts += self._squared.tilts(pattern, 1)
        for tilt in sorted(tilts, key=lambda tilt: -tilt.likeness)[:SUSPECTS]:
            is_level = abs((tilt.angle_deg + 45) % 90 - 45) < 1 and 0.8 < abs(np.linalg.det(tilt.matrix)) < 1.2
            if tilt.likeness < TILTED_LIKENESS or is_level:  # level copies have been looked for
                break
            if (original := self._confirmed(candidate, tilt)) is not None:
                return original
        return None

    def _confirmed(self, candidate: _Thumbnail, tilt: Tilt) -> int | None:
        """Any picture of the same station shows the tilt. With that undone, the original is the nearest of them."""
        affine = _refined(np.append(tilt.matrix, (0, 0)), candidate.grey, self._originals[tilt.original].grey)
        aligned = _warped(_blurred(candidate.grey, 1), affine, 4)
        if (inside := np.isfinite(aligned)).mean() < 0.25:
            return None
        others = self._coarse[:, inside]
        likeness = (others @ (aligned[inside] - aligned[inside].mean())) / (others.std(axis=1) + 1e-3)
        for place in dict.fromkeys([int(likeness.argmax()), tilt.original]):
            original = self._originals[place]
            final = affine if place == tilt.original else _refined(affine, candidate.grey, original.grey)
            # The sharper of the two is blurred to match.
            scale = np.clip(np.sqrt(abs(np.linalg.det(final[:4].reshape(2, 2)))), 0.4, 2.5)
            aligned = _warped(_blurred(candidate.grey, max(scale, 1)), final)
            if _is_copy(original, aligned, blur=max(1 / scale, 1), tilted=True):
                return place
        return None


def _blurred(grey: Array, sigma: float) -> Array:
    return ndimage.gaussian_filter(grey.astype(float), sigma)


def _warped(pixels: Array, affine: Array, stride: int = 1, beyond: str = "constant") -> Array:
    """Laid over the original, with NaN where it does not reach."""
    grid = np.mgrid[0:SIDE:stride, 0:SIDE:stride] * 2 / (SIDE - 1) - 1
    places = np.tensordot(affine[:4].reshape(2, 2), grid, 1) + affine[4:, None, None]
    return ndimage.map_coordinates(pixels, (places + 1) * (SIDE - 1) / 2, order=1, mode=beyond, cval=np.nan)


def _refined(affine: Array, grey: Array, original: Array) -> Array:
    def residuals(affine: Array, moving: Array, fixed: Array) -> Array:
        seen = _warped(moving, affine, 4, "nearest")[inside]
        return (seen - seen.mean()) / (seen.std() + 1e-6) - (fixed - fixed.mean()) / (fixed.std() + 1e-6)

    inside = np.isfinite(_warped(grey.astype(float), 1.1 * affine, 4))
    for blur in (3, 1):
        known = _blurred(grey, blur), _blurred(original, blur)[::4, ::4][inside]
        affine = optimize.least_squares(residuals, affine, loss="cauchy", f_scale=0.2, max_nfev=10, args=known).x
    return affine


def _is_copy(original: _Thumbnail, aligned: Array, blur: float = 1, tilted: bool = False) -> bool:
    wanted, inside = _blurred(original.grey, blur), np.isfinite(aligned)
    if inside.mean() < (0.25 if tilted else 0.4):
        return False
    if tilted:  # blurring has spread the filling of the corners
        inside = ndimage.binary_erosion(inside, iterations=round(4 * blur))
    tones = np.polynomial.polynomial.polyvander(aligned / 255, 3)
    residual = tones @ np.linalg.lstsq(tones[inside], wanted[inside], rcond=None)[0] - wanted
    residual[~inside] = np.nan

    def is_same(box: Array, slack: float) -> bool | None:
        top, left, bottom, right = np.rint((box + 1) * SIDE / 2 + (-1, -1, 1, 1)).clip(0, SIDE).astype(int)
        region = np.s_[top:bottom, left:right]
        if not inside[region].size or inside[region].mean() < 0.7:
            return None
        allowed = max(SAME_OBJECT_RESIDUAL * wanted[region].std(), GREY_TOLERANCE)
        return bool(np.nanstd(residual[region]) < slack * allowed)

    def verdicts(boxes: Array, slack: float = 1) -> list[bool]:
        return [verdict for box in boxes if (verdict := is_same(box, slack)) is not None]

    # A part that has turned before a fixed camera is like a tilted copy, but its backdrop is not.
    if tilted and sum(tiles := verdicts(_TILES, slack=2)) < max(SAME_BACKDROP_FRACTION * len(tiles), 1):
        return False
    if objects := verdicts(original.boxes, slack=1.6 if tilted else 1):  # tilting frays their edges
        return 2 * sum(objects) > len(objects)
    return all(verdicts(_TILES))
