"""What can be measured in pictures and set in a recipe: size, count, brightness, sharpness and noise."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from scipy import ndimage

from ...core.geometry.transforms import Array
from ...io.datasets.label_files import read_text
from ...io.datasets.sets import ImageSet
from ...recipe.kinds import Span
from ...recipe.schema import settings_of
from ...recipe.settings import Recipe
from ...recipe.text import parse_recipe, read_yaml

UNITS = {
    "size": "box's longer side, as a fraction of the picture's shorter one",
    "count": "objects in a picture",
    "brightness": "mean grey, of 255",
    "blur": "width of the sharpest edges, in pixels",
    "noise": "standard deviation in flat mid-tones, of 255",
}
_WORTH_CHANGING = 1.2
_GAMMA = 2.2
_GREY_LEVELS_PER_NOISE = 200  # sRGB's slope at mid-grey, times what is left of three channels' noise in grey
_NOISE_KERNEL = np.outer([1, -2, 1], [1, -2, 1]) / 6

Measures = Mapping[str, Sequence[float]]


def picture_measures(grey: Array) -> dict[str, float]:
    slopes = [ndimage.gaussian_gradient_magnitude(grey, sigma) for sigma in (1, 2)]
    # A step blurred by b has slopes in the ratio sqrt((b² + 4) / (b² + 1)) at its crest (Zhuo and Sim, 2011).
    crests = (slopes[1] == ndimage.maximum_filter(slopes[1], 3)) & (slopes[1] > max(np.quantile(slopes[1], 0.9), 2))
    ratio = np.clip(np.median(slopes[0][crests] / slopes[1][crests]), 1.01, 2) if crests.any() else np.nan
    # Immerkaer's estimate, away from edges and from tones that clip.
    flat = (slopes[1] <= np.median(slopes[1])) & (grey > 30) & (grey < 225)
    noise = np.abs(ndimage.convolve(grey, _NOISE_KERNEL))[flat].mean() * np.sqrt(np.pi / 2) if flat.any() else np.nan
    return {
        "brightness": float(grey.mean()),
        "blur": float(np.sqrt((4 - ratio**2) / (ratio**2 - 1))),
        "noise": float(noise),
    }


def label_measures(images: ImageSet) -> Measures:
    sizes = [max(label.box[2:]) / min(sample.size) for sample in images.samples for label in sample.objects]
    return {"size": sizes, "count": [len(sample.objects) for sample in images.samples]} if sizes else {}


def compared(real: Measures, other: Measures) -> dict[str, dict[str, list[float]]]:
    """The 10th, 50th and 90th percentile on each side, of what both have."""
    return {
        name: {
            side: np.nanquantile(values[name], (0.1, 0.5, 0.9)).round(4).tolist()
            for side, values in (("real", real), ("dataset", other))
        }
        for name in UNITS
        if all(np.isfinite(side.get(name, ())).any() for side in (real, other))
    }


def recipe_of(dataset: Path) -> Recipe | None:
    """The settings that suggestions start from, if PartSynth made the set."""
    root = dataset if dataset.is_dir() else dataset.parents[dataset.parent.name == "annotations"]
    if not all((root / name).is_file() for name in ("recipe.yaml", "dataset.json")):
        return None
    raw = read_yaml(read_text(root / "recipe.yaml"), str(root / "recipe.yaml"))
    return parse_recipe({**raw, "procedures": ""} if isinstance(raw, dict) else raw, root)  # they may be custom


def suggestions(mismatch: Mapping[str, Mapping[str, Sequence[float]]], recipe: Recipe) -> dict[str, Any]:
    """Settings that move the dataset's medians onto the photographs'."""
    kinds, settings = {item.key: item.kind for item in settings_of(Recipe)}, dict[str, Any]()
    for name, sides in mismatch.items():
        real, dataset = sides["real"][1], sides["dataset"][1]
        if max(real, dataset) <= _WORTH_CHANGING * min(real, dataset):
            continue
        for key, span in _moved(name, max(real, 1e-3), max(dataset, 1e-3), recipe):
            kind = cast(Span, kinds[key])
            ends = np.clip(span, kind.each.low, kind.each.high)
            settings[key] = [round(end) if kind.each.whole else float(f"{end:.2g}") for end in ends]
    if not recipe.sensor.enabled and settings.keys() & {"sensor.noise", "sensor.blur_px"}:
        settings["sensor.enabled"] = True
    return settings


def _moved(name: str, real: float, dataset: float, recipe: Recipe) -> Iterator[tuple[str, Array]]:
    camera, sensor = recipe.camera, recipe.sensor

    def with_added(span: Sequence[float], variance: float) -> Array:
        """Noises add as variances, and so do blurs."""
        typical = max(float(np.sqrt(np.prod(span))), span[1] / 3) * sensor.enabled
        wanted = np.sqrt(max(typical**2 + variance, 0))
        return np.multiply(span, wanted / typical) if typical else wanted * np.array([0.5, 2])

    if name == "size" and camera.distance_m:
        yield "camera.distance_m", np.multiply(camera.distance_m, dataset / real)
    elif name == "size" and camera.subject_px:
        yield "camera.subject_px", np.multiply(camera.subject_px, real / dataset)
    elif name == "size":
        yield "camera.subject_size", np.multiply(camera.subject_size, real / dataset)
    elif name == "count":
        yield "parts.instances_per_class", np.multiply(recipe.parts.instances_per_class, real / dataset).clip((0, 1))
    elif name == "brightness":
        yield "sensor.exposure_ev", np.add(sensor.exposure_ev, _GAMMA * np.log2(real / dataset))
    elif name == "noise" and (sensor.enabled or real > dataset):
        yield "sensor.noise", with_added(sensor.noise, (real**2 - dataset**2) / _GREY_LEVELS_PER_NOISE**2)
    elif name == "blur" and (sensor.enabled or real > dataset):
        yield "sensor.blur_px", with_added(sensor.blur_px, real**2 - dataset**2)
