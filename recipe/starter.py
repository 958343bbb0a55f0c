"""The recipes that `partsynth init` writes: a general one, and one for each kind of job, sized from the parts."""

import json
import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from itertools import product
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.classes import part_frame_mesh
from ..core.geometry.transforms import MM_PER_M
from ..core.parts import Part
from ..core.source import Component, Source, size_text
from .camera import DEFAULT_FOCAL_PER_SIDE
from .text import dump_yaml, path_from

Parts = Mapping[str, Part]

_LISTED = 40
_OPTIONS = """\
images: 1000
format: 1

# Every other setting has a default that suits the parts' sizes. To change one, remove its "# ".
# procedures: {bench: 60, heap: 20, hdri_float: 20}
# split: {train: 0.9, val: 0.1}
# camera: {width: 640, height: 480, fx: 572.4, fy: 573.6, cx: 325.3, cy: 242.0}
# assets: {textures: cc0/, hdris: hdri/}    # your ambientCG and Poly Haven folders
# render: {quality: standard, device: auto}
# outputs: [hdf5, coco, bop, yolo]
"""
_HANDHELD = """\
images: 1000
format: 1

# A phone or a tablet sees the parts from anywhere and in any light, so the default mix of procedures is kept.
camera:
  width: 800
  height: 600
  subject_size: [0.15, 0.9]    # the part that is aimed at, as a fraction of the image's height
  roll_deg: [-45, 45]
  # calibration: phone.yaml
sensor:
  motion_px: [0, 7]    # an unsteady hand
  defocus_px: [0, 6]
  jpeg_share: 0.8
  monochrome: 0
# assets: {textures: cc0/, hdris: hdri/}    # your ambientCG and Poly Haven folders
"""
_RIGS = "or dome, bar, ring, ceiling, coaxial, dark_field, backlight"
_LAST_LINES = """
# Say what the parts are made of. Until you do, they are steel, or have their CAD colours.
# materials: {{by_class: {{{finishes}}}}}

# One image in ten shows the parts in random light and surroundings. For none, add `random_share: 0` under station.
"""


def starter_recipe(source: Source, source_path: Path, recipe_folder: Path, job: str | None = None) -> str:
    shown = path_from(recipe_folder, source_path)
    lines = ["# A PartSynth recipe. Paths are relative to this file.", f"source: {_scalar(shown)}", ""]
    if job not in _STATIONS:
        return "\n".join([*lines, *_class_lines(source), "", _HANDHELD if job else _OPTIONS])
    uses = _uses(source)
    chosen = _of_like_size(uses, bool(source.stated_classes))
    parts = {name: Part.centred(name, part_frame_mesh(uses[name][0])) for name in chosen}
    lines += [
        '# The parts that pass the camera. Add or remove a "# " to choose. The lengths below suit these.',
        "classes:",
    ]
    listed = list(dict.fromkeys([*chosen, *uses]))
    lines += _listed({name: (size_text(uses[name][0].extents_m), len(uses[name])) for name in listed[:_LISTED]}, chosen)
    lines += _more(len(listed))
    lines += ["", "images: 1000", "format: 1", "procedures: {station: 1}", "", _STATIONS[job](parts)]
    finishes = ", ".join(f"{_scalar(name)}: steel" for name in parts)
    return "\n".join([*lines, _LAST_LINES.format(finishes=finishes)])


def _class_lines(source: Source) -> list[str]:
    if _names_its_classes(source):
        listed = ", ".join(_scalar(name) for name in list(source.stated_classes)[:_LISTED])
        return ["# The source names its classes. To label only some, list them here.", f"# classes: [{listed}]"]
    uses = Counter(component.product.name for component in source.walk())
    extents = {c.product.name: np.ptp(c.product.mesh.bounds_m, axis=0) for c in source.walk() if c.product.mesh}
    parts = sorted(extents, key=lambda name: -float(np.linalg.norm(extents[name])))
    # The second is clearly smaller, because two copies of one shape could not be two classes.
    sizes = {name: np.linalg.norm(extents[name]) for name in parts}
    chosen = [parts[0], *[name for name in parts[:_LISTED] if sizes[name] < 0.95 * sizes[parts[0]]][:1]]
    groups = dict.fromkeys(c.product.name for root in source.roots for c in root.walk() if c.children and c is not root)
    names = list(dict.fromkeys([*parts, *groups]))
    facts = {n: (size_text(extents[n]) if n in extents else "sub-assembly", uses[n]) for n in names[:_LISTED]}
    lines = ['# The parts to label; the others become distractors. Add or remove a "# " to choose.', "classes:"]
    return [*lines, *_listed(facts, chosen), *_more(len(names))]


def _names_its_classes(source: Source) -> bool:
    return bool(source.stated_classes) and not any(root.children for root in source.roots)


def _listed(facts: Mapping[str, tuple[str, int]], chosen: Collection[str]) -> list[str]:
    return [
        f"  {'' if name in chosen else '# '}- {_scalar(name)}    # {size}, used {uses}x"
        for name, (size, uses) in facts.items()
    ]


def _more(names: int) -> list[str]:
    return [f"  # ... and {names - _LISTED} more. Globs such as '*screw*' work too."] * (names > _LISTED)


def _uses(source: Source) -> dict[str, list[Component]]:
    """Of each name that could be a class, the largest shape first."""
    uses = defaultdict(list)
    stated = {product: name for name, products in source.stated_classes.items() for product in products}
    for use in source.walk():
        if name := stated.get(use.product) if stated else use.product.mesh and use.product.name:
            uses[name].append(use)
    extents = {use.product: use for some in uses.values() for use in some}
    sizes = {product: np.linalg.norm(use.extents_m) for product, use in extents.items()}
    return {name: sorted(some, key=lambda use: -sizes[use.product]) for name, some in uses.items()}


def _of_like_size(uses: Mapping[str, list[Component]], are_classes: bool) -> list[str]:
    """The part that is used most, and others that one camera shows well beside it. Of one size they may be copies."""
    names = sorted(uses, key=lambda name: -len(uses[name]))[:_LISTED]
    sizes = {name: Part.centred(name, part_frame_mesh(uses[name][0])).size_m for name in names}
    chosen = names[:1]
    least, most, count = (1, 8, 6) if are_classes else (1.06, 2.5, 3)
    for name in names[1:]:
        if all(least <= max(sizes[name] / sizes[other], sizes[other] / sizes[name]) < most for other in chosen):
            chosen.append(name)
    return chosen[:count]


def _rounded(value: float) -> float:
    """Up, to two digits."""
    step = 10 ** (math.floor(math.log10(value)) - 1)
    return float(f"{math.ceil(value / step) * step:.2g}")


def _size_mm(parts: Parts) -> float:
    return MM_PER_M * max(part.size_m for part in parts.values())


def _region(half_x_mm: float, half_y_mm: float, height_mm: float) -> str:
    x, y, z = map(_rounded, (half_x_mm, half_y_mm, height_mm))
    return f"region_mm: [[{-x:g}, {-y:g}, 0], [{x:g}, {y:g}, {z:g}]]"


def _camera(width_mm: float, height_mm: float = 0) -> str:
    distance_m = _rounded(DEFAULT_FOCAL_PER_SIDE * width_mm + height_mm) / MM_PER_M
    return f"""camera:
  mount_m: [0, 0, {distance_m:g}]    # in the station's frame, as is look_at_m
  look_at_m: [0, 0, 0]
  # sensor: imx264    # with focal_length_mm, as on the data sheets
  # focal_length_mm: 8"""


def _bin_picking(parts: Parts) -> str:
    size_mm = _size_mm(parts)
    lying_mm2 = np.mean([4 * np.prod(np.sort(part.tight_box[1] * MM_PER_M)[1:]) for part in parts.values()])
    boxes_mm3 = np.mean([np.prod(part.tight_box[1] * 2 * MM_PER_M + 0.05 * size_mm) for part in parts.values()])
    half_mm = max(math.sqrt(30 * lying_mm2 / 3 / 1.4), size_mm)
    height_mm = max(30 * 1.5 * boxes_mm3 / (3 * half_mm**2), 0.6 * half_mm)
    return f"""station:
  feed: pile
  # scenery: tote.step    # your tote, with z up. Without one, a plain tote is put around the region
  {_region(half_mm, 0.75 * half_mm, height_mm)}    # the tote's inside
parts: {{in_bin: [10, 30]}}    # parts in the tote, low and high
{_camera(2.35 * half_mm, height_mm)}
light: {{rigs: ceiling}}    # {_RIGS}"""


def _belt(parts: Parts) -> str:
    size_mm = _size_mm(parts) * math.sqrt(max(len(parts) / 3, 1))
    return f"""station:
  feed: belt
  # scenery: conveyor.step    # with z up. Without one, the floor is the belt
  {_region(3 * size_mm, 1.9 * size_mm, size_mm)}    # a stretch of the belt
  belt_mm_per_frame: [{_rounded(0.7 * size_mm):g}, 0, 0]
views_per_scene: 12    # frames in a sequence
parts: {{instances_per_class: [1, 3]}}    # on that stretch, low and high
{_camera(6 * size_mm)}
light: {{rigs: bar}}    # {_RIGS}"""


def _fixture(parts: Parts) -> str:
    """Two rows of places, in which each part lies flat on z = 0."""
    size_mm, places, furthest_mm = _size_mm(parts), [], 0.0
    columns = list(parts.items()) * (1 + (len(parts) == 1))
    for (column, (name, part)), row in product(enumerate(columns), (0.5, -0.5)):
        box, halves = part.tight_box
        axes = box[:3, :3][:, np.argsort(-halves, kind="stable")]
        with warnings.catch_warnings(action="ignore"):  # of a pitch of 90 degrees, at which any angles will do
            angles = Rotation.from_matrix((axes * [1, np.linalg.det(axes), 1]).T).as_euler("xyz", degrees=True).round(1)
        turned = Rotation.from_euler("xyz", angles, degrees=True).apply(part.hull[0] + part.centre_in_part_m) * MM_PER_M
        middle = (turned.min(axis=0) + turned.max(axis=0))[:2] / 2
        spot = 1.25 * size_mm * np.array([column - (len(columns) - 1) / 2, row]) - middle
        digits = 2 - math.floor(math.log10(size_mm))
        position = ", ".join(f"{round(float(value), digits) + 0.0:.10g}" for value in (*spot, -turned[:, 2].min()))
        turn = ", ".join(f"{angle + 0.0:g}" for angle in angles)
        places.append(f"    - {{class: {_scalar(name)}, position_mm: [{position}], rotation_deg: [{turn}]}}")
        furthest_mm = max(furthest_mm, float(np.linalg.norm(middle)))
    return f"""station:
  feed: placed    # or assembly, for the whole source as it was drawn
  # scenery: fixture.step    # with z up. Its frame is the station's
  places:    # where each part's own frame goes; roll, pitch and yaw
{"\n".join(places)}
  tolerance_mm: {_rounded(size_mm / 50):g}    # each way, along x and y
  tolerance_deg: {_rounded(2 * min(size_mm / (furthest_mm or size_mm), 1)):g}    # each way, about z
{_camera(1.4 * size_mm * max(len(columns), 2.7), size_mm / 2)}
light: {{rigs: dome}}    # {_RIGS}"""


def _backlight(parts: Parts) -> str:
    half_mm = _rounded(1.1 * _size_mm(parts) * math.sqrt(max(len(parts), 2)))
    return f"""station:
  feed: loose
  {_region(half_mm, 0.72 * half_mm, half_mm / 2)}    # the lit plate's field
parts: {{instances_per_class: [1, 2]}}
camera:
  projection: telecentric    # a part has one size in the image, at any height
  field_mm: {_rounded(2.1 * half_mm):g}    # the width that the image covers
light: {{rigs: backlight}}
sensor: {{channels: mono, bits: 12, linear: true}}    # linear, so that an edge lies halfway from dark to bright
files: {{picture: png}}"""


_STATIONS: dict[str | None, Callable[[Parts], str]] = {
    "bin-picking": _bin_picking,
    "belt": _belt,
    "fixture": _fixture,
    "backlight": _backlight,
}


def _scalar(text: str) -> str:
    """On one line and quoted where needed, so that no name can add to the recipe."""
    if not text.isprintable():
        return json.dumps(text)
    return dump_yaml([text], one_line=True)[1:-1]
