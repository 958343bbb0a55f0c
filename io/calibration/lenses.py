"""The lens that a calibration file describes, in one of OpenCV's two models."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.geometry.camera import Camera
from ...core.geometry.lens import WIDEST_ANGLE_DEG, DistortedCamera
from ...core.geometry.transforms import Array
from .values import Entry

_ORDER = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4", "taux", "tauy")
_ENDS = r"(co(ef+(icient)?|f+)?s?|param(eter)?s?|vec(tor)?s?|mat(rix)?)?"
_LIST = re.compile(rf"(cam(era)?|lens)?(d|kc|coef+(icient)?s?|dist(ort(ion)?)?s?{_ENDS})")
_SINGLE = re.compile(rf"(?:cam(?:era)?|dist(?:ortion)?)?({'|'.join(_ORDER)})")
_PARTS = {
    re.compile(rf"radial(dist(ortion)?)?{_ENDS}"): ("k1", "k2", "k3", "k4", "k5", "k6"),
    re.compile(rf"tangential(dist(ortion)?)?{_ENDS}"): ("p1", "p2"),
}
_LIKE_DISTORTION = re.compile(r"dist(?!ance)|coef|radial|tangent|prism|kappa|^xi$|^(cam)?[dkps]\d+$")
_MODEL_KEY = re.compile(r"(camera|lens|dist|distortion|projection)?(model|type|modeltype|modelname)|projection")
_MODELS = {
    "none": "none|rectified",
    "ordinary": "plumbbob|rational(polynomial)?|radtan8?|radialtangential|brown(conrady)?|(full)?opencv|standard",
    "fisheye": "equi(distant)?4?|(opencv)?fisheye|kannalabrandt[48]?|kb4",
    "modified": "(modified|inverse)brownconrady",
    "fov": "fov|ftheta",
    "other": "omni.*|mei|ds|doublesphere|e?ucm|scaramuzza|ocam.*|division|equirectangular|.*fisheye.*",
}
_REALSENSE_MODELS = ("none", "modified", "modified", "fov", "ordinary", "fisheye")  # by their numbers
_FIT_PX = 0.1

Lens = tuple[Camera, str, Sequence[float]]


def lens_of(camera: Camera, entries: Sequence[Entry], unknown: Sequence[Entry], projection: str | None) -> Lens:
    """With its projection and coefficients. `entries` have the nearest first, and `unknown` are those not yet used."""
    model, (listed, named) = stated_model(entries), _coefficients(unknown)
    stated = model and ("fisheye" if model in ("fisheye", "fov") else "pinhole")
    if stated and projection and stated != projection:
        raise ValueError(f"its lens is a {stated}, but camera.projection is {projection}. Remove that setting")
    numbers = listed or [named.get(name, 0.0) for name in _ORDER]
    four = len(listed) == 4 or ("k4" in named and not named.keys() & {"p1", "p2", "k6"})
    if four and any(numbers) and not (stated or projection):
        raise ValueError(
            "it has four coefficients and names no model. Set camera.projection to fisheye if they are k1 to k4 of "
            "OpenCV's fisheye module, or to pinhole if they are an ordinary lens's"
        )
    if model == "none" and any(numbers):
        raise ValueError("it has coefficients, but says that there is no distortion. Remove one of the two")
    if model == "fov":
        return _from_field_of_view(camera, numbers[0])
    if (stated or projection) == "fisheye":
        first = 2 if "k5" in named and "k1" not in named else 1  # CamOdoCal counts from k2
        names = [f"k{number}" for number in range(first, first + 4)]
        if any(listed[4:]) or (not listed and any(named[name] for name in named.keys() - names)):
            raise ValueError("it has other coefficients than the four of a fisheye, k1 to k4")
        return camera, "fisheye", listed[:4] or [named.get(name, 0.0) for name in names]
    return camera, "pinhole", _from_modified(camera, numbers) if model == "modified" and any(numbers[2:4]) else numbers


def stated_model(entries: Sequence[Entry]) -> str | None:
    """`pinhole` says nothing: Kalibr calls a fisheye that too."""
    for entry in entries:
        word = re.sub(r"[^a-z0-9]", "", entry.text.lower())
        if re.fullmatch(r"(is|use)?fisheye(model)?", entry.name) and (entry.numbers or word):
            return "fisheye" if any(entry.numbers) or word in ("true", "yes") else "ordinary"
        if not (_MODEL_KEY.fullmatch(entry.name) or entry.name == "distortion"):
            continue
        of_lens = "dist" in "".join((*entry.group[-1:], entry.name)) or word.startswith(("distortion", "rs2"))
        word = re.sub(r"^(rs2?)?(distortion)?(pinhole)?", "", word)
        if len(entry.numbers) == 1 and entry.numbers[0] in range(6) and any(e.name == "ppx" for e in entries):
            return _REALSENSE_MODELS[int(entry.numbers[0])]
        model = next((model for model, pattern in _MODELS.items() if re.fullmatch(pattern, word)), None)
        if model == "other" or (of_lens and not model and word not in ("", "null") and entry.name != "distortion"):
            raise ValueError(
                f"its {entry.key} is '{entry.text}', which is not supported. Calibrate with OpenCV's ordinary or "
                "fisheye model (in Kalibr, pinhole-radtan or pinhole-equi)"
            )
        if model:
            return model
    return None


def _coefficients(entries: Sequence[Entry]) -> tuple[Sequence[float], dict[str, float]]:
    """As a list or by name. Any number that might be one and is not understood is asked about."""
    lists, named = list[Entry](), dict[str, float]()
    for entry in entries:
        in_distortion = bool(entry.group and _LIST.fullmatch(entry.group[-1]))
        is_list = _LIST.fullmatch(entry.name) or (in_distortion and re.fullmatch(f"{_ENDS}|values", entry.name))
        single = _SINGLE.fullmatch(entry.name)
        part = next((names for pattern, names in _PARTS.items() if pattern.fullmatch(entry.name)), ())
        if not entry.numbers:
            if (single and entry.text) or ((is_list or part) and re.search(r"\d[.,]\d", entry.text)):
                raise ValueError(f"its {entry.key} is not made of numbers: {entry.text[:80]}")
        elif is_list:
            lists.append(entry)
        elif single and len(entry.numbers) == 1:
            named.setdefault(single[1], entry.numbers[0])
        elif len(entry.numbers) <= len(part):
            named = dict(zip(part, entry.numbers, strict=False)) | named
        elif _needs_asking(entry, in_distortion):
            raise ValueError(
                f"its {entry.key} ({', '.join(f'{number:g}' for number in entry.numbers[:14])}) is not understood. "
                "If that is the lens's distortion, give it as camera.distortion. If not, remove it from the file"
            )
    listed = lists[0].numbers if lists else ()
    for other in lists[1:]:
        if other.group == lists[0].group and other.numbers != listed:
            raise ValueError(f"its {lists[0].key} and {other.key} differ. Remove one of the two")
    if listed and not {number for number in named.values() if number} <= set(listed):
        raise ValueError(f"its {lists[0].key} and its single coefficients differ. Remove one of the two")
    return listed, named


def _needs_asking(entry: Entry, in_distortion: bool) -> bool:
    if _MODEL_KEY.fullmatch(entry.name) or re.match("num|estimate|fix|use", entry.name):
        return False
    if in_distortion or _LIKE_DISTORTION.search(entry.name):
        return any(entry.numbers)
    return 1 < len(entry.numbers) <= len(_ORDER) and not all(number.is_integer() for number in entry.numbers)


def _from_modified(camera: Camera, numbers: Sequence[float]) -> list[float]:
    """RealSense takes the tangential terms after the radial ones. OpenCV's that come nearest are found."""
    k1, k2, p1, p2, k3 = (*numbers, 0.0)[:5]
    grid = np.meshgrid(np.linspace(0, camera.width - 1, 17), np.linspace(0, camera.height - 1, 17))
    x, y, _ = DistortedCamera(**vars(camera), distortion=tuple(numbers)).undistorted(*camera.slopes(*grid))
    squared = x * x + y * y
    u, v = np.array([x, y]) * (1 + squared * (k1 + squared * (k2 + squared * k3)))
    moved = [
        u + 2 * p1 * u * v + p2 * (squared + 2 * u * u) - x,
        v + 2 * p2 * u * v + p1 * (squared + 2 * v * v) - y,
    ]
    failure = None
    for terms in ([0, 1, 2, 3, 4], [0, 1, 2, 3, 4, 8, 9, 10, 11]):  # the model is linear in these
        lenses = (DistortedCamera(**vars(camera), distortion=tuple(unit)) for unit in np.eye(12)[terms])
        effects = [np.ravel(np.subtract(lens.distorted(x, y), (x, y))) for lens in lenses]
        found = np.zeros(12)
        try:
            found[terms] = _fitted(effects, np.ravel(moved), camera)
            return found.tolist()
        except ValueError as error:
            failure = error
    raise ValueError(failure)


def _from_field_of_view(camera: Camera, omega: float) -> Lens:
    """Devernay and Faugeras's model, which is Kalibr's `fov` and RealSense's F-Theta."""
    if not 0 < omega < np.pi:
        raise ValueError("its field-of-view coefficient is not between 0 and pi")
    corners = camera.slopes([0, camera.width - 1], [0, camera.height - 1])
    angles = np.linspace(0, np.radians(WIDEST_ANGLE_DEG), 400)
    radii = np.arctan(2 * np.tan(angles) * np.tan(omega / 2)) / omega
    seen = radii <= 1.02 * np.hypot(*np.abs(corners).max(axis=1))
    scale, *rest = _fitted([angles[seen] ** power for power in (1, 3, 5, 7, 9)], radii[seen], camera).tolist()
    return replace(camera, fx=camera.fx * scale, fy=camera.fy * scale), "fisheye", [term / scale for term in rest]


def _fitted(effects: Sequence[Array], wanted: Array, camera: Camera) -> Array:
    weights = np.linalg.lstsq(np.transpose(effects), wanted)[0]
    if (off_px := np.abs(weights @ effects - wanted).max() * camera.fx) > _FIT_PX:
        raise ValueError(f"OpenCV's models come no nearer to its lens than {off_px:.2f} px. Calibrate with one of them")
    return weights
