"""Is a picture usable, is it new, and do the labels lie on its edges?"""

import numpy as np
from PIL import Image

from ..core.geometry import Array
from .faults import Faults

OFF_EDGES = "labels off the picture's edges"
SHIFTS = np.arange(-2, 3)
MOST_OFFSET_PX = 0.25
_MOST_OFFSET_IN_ONE_IMAGE_PX = 0.38
_LEAST_EVIDENCE = 4000


def check_exposure(picture: Array, on_parts: Array | None, faults: Faults) -> float:
    """Returns the mean brightness, from 0 to 255."""
    red, green, blue = np.moveaxis(picture[::4, ::4].astype(np.float32), 2, 0)
    grey = 0.299 * red + 0.587 * green + 0.114 * blue
    faults.expect(np.quantile(grey, 0.95) > 20, "black picture", f"its mean brightness is {grey.mean():.0f} of 255")
    faults.expect(np.mean(grey >= 250) < 0.6, "burnt-out picture", f"{np.mean(grey >= 250):.0%} of it is white")
    # Blender draws a missing texture in pure magenta. So do some CAD files their parts, hence only the backdrop.
    magenta = (np.minimum(red, blue) > 60) & (green < 0.2 * np.minimum(red, blue))
    on_backdrop = magenta if on_parts is None else magenta & ~on_parts[::4, ::4]
    faults.expect(on_backdrop.mean() < 0.25 and magenta.mean() < 0.95, "magenta picture", "a texture failed to load")
    return float(grey.mean())


def fingerprint(picture: Array) -> str:
    """Which way the brightness slopes on a coarse grid: equal for copies, and mostly after saving one again."""
    grey = np.asarray(Image.fromarray(picture).convert("L").resize((13, 10), Image.Resampling.BOX), int)
    return np.packbits(np.diff(grey, axis=1) > 0).tobytes().hex()


def edge_strengths(picture: Array, labels: Array) -> Array:
    """For y and x: the colour change across the labels' borders, with the labels moved by each of SHIFTS."""
    strengths = np.zeros((2, len(SHIFTS)))
    for axis, (pixels, ids) in enumerate(((picture, labels), (picture.swapaxes(0, 1), labels.T))):
        along, across = np.nonzero(ids[2:-3] != ids[3:-2])
        profiles = pixels[along[:, None] + np.arange(6), across[:, None]].astype(np.int16)
        # Capped, or a few edges against a lamp would decide.
        strengths[axis] = np.minimum(np.abs(np.diff(profiles, axis=1)).sum(axis=2), 150).sum(axis=0)
    return strengths


def edge_offsets_px(strengths: Array) -> Array:
    """Where the change peaks, by a parabola through the best shift and its neighbours; 0 without a clear peak."""
    offsets = np.zeros(2)
    for axis, row in enumerate(strengths):
        if row.max() - row.min() > _LEAST_EVIDENCE and row.max() > 1.5 * row.min():
            peak = int(np.clip(row.argmax(), 1, len(row) - 2))
            before, centre, after = row[peak - 1 : peak + 2]
            bend = 2 * centre - before - after
            offsets[axis] = (
                SHIFTS[peak] + (after - before) / (2 * bend) if peak == row.argmax() and bend else SHIFTS[row.argmax()]
            )
    return offsets


def check_edges(strengths: Array, faults: Faults, limit_px: float = _MOST_OFFSET_IN_ONE_IMAGE_PX) -> None:
    down, right = edge_offsets_px(strengths)
    detail = f"the picture's edges lie {right:+.2f} px to the right of the labels and {down:+.2f} px below"
    faults.expect(max(abs(down), abs(right)) < limit_px, OFF_EDGES, detail)
