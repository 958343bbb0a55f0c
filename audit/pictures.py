"""Is a picture usable, and is it new?"""

import hashlib

import numpy as np
from PIL import Image

from ..core.geometry.transforms import Array
from ..recipe.settings import Recipe
from .faults import Faults

_EXTREME_RIGS = {"backlight", "dark_field", "coaxial"}


def is_metered_in(recipe: Recipe, procedure: str) -> bool:
    """Whether each picture is brought to mid-grey. If not, it may be meant to be mostly white or black."""
    rigs = recipe.for_procedure(procedure).light.rigs
    return procedure != "station" and _EXTREME_RIGS.isdisjoint(rigs) and not recipe.sensor.linear


def check_exposure(picture: Array, on_parts: Array | None, faults: Faults, is_metered: bool = True) -> float:
    """Returns the mean brightness, from 0 to 255."""
    red, green, blue = np.moveaxis(picture[::4, ::4].astype(np.float32), 2, 0)
    grey = 0.299 * red + 0.587 * green + 0.114 * blue
    if not is_metered:
        is_even = on_parts is not None and on_parts.mean() > 0.01 and max(map(np.ptp, (red, green, blue))) < 10
        faults.expect(not is_even, "burnt-out picture" if grey.mean() > 127 else "black picture", "it shows no part")
        return float(grey.mean())
    faults.expect(np.quantile(grey, 0.95) > 20, "black picture", f"its mean brightness is {grey.mean():.0f} of 255")
    faults.expect(np.mean(grey >= 250) < 0.6, "burnt-out picture", f"{np.mean(grey >= 250):.0%} of it is white")
    # Blender draws a missing texture in pure magenta. So do some CAD files their parts, hence only the backdrop.
    magenta = (np.minimum(red, blue) > 60) & (green < 0.2 * np.minimum(red, blue))
    on_backdrop = magenta if on_parts is None else magenta & ~on_parts[::4, ::4]
    faults.expect(on_backdrop.mean() < 0.25 and magenta.mean() < 0.95, "magenta picture", "a texture failed to load")
    return float(grey.mean())


def fingerprint(picture: Array, exact: bool = False) -> str:
    """Which way the brightness slopes on a coarse grid: equal for copies, and mostly after saving one again.

    A station's pictures are meant to look alike, so only `exact` copies count there.
    """
    if exact:
        return hashlib.sha256(np.ascontiguousarray(picture[::2]).data).hexdigest()
    grey = np.asarray(Image.fromarray(picture).convert("L").resize((13, 10), Image.Resampling.BOX), int)
    return np.packbits(np.diff(grey, axis=1) > 0).tobytes().hex()
