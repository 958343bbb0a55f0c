"""The rotations that leave a part looking the same, as BOP's models_info.json lists them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.errors import InputError
from ..core.geometry.mesh import Mesh
from ..core.geometry.transforms import MM_PER_M, Array, looking_along, pose, unit
from ..core.parts import Part
from ..recipe.settings import SymmetrySettings
from .alignment import alignments, fits, main_axis, turns_about
from .surface import Surface

MOST_ELEMENTS = 2000
_UNEVEN_ANGLES_RAD = np.array([0.05, 0.11, 0.37, 0.93, 1.71, 2.89])
_SAME_RAD = 0.004


@dataclass(frozen=True)
class Symmetries:
    """`turns` are 3x3 and leave out the identity. They and the continuous `axes` pass through `centre_m`."""

    centre_m: Array
    turns: Sequence[Array] = ()
    axes: Sequence[Array] = ()

    def as_bop(self) -> dict[str, Any]:
        centre_mm = self.centre_m * MM_PER_M
        listed = {
            "symmetries_discrete": [_tidy(pose(turn, centre_mm - turn @ centre_mm).ravel()) for turn in self.turns],
            "symmetries_continuous": [{"axis": _tidy(_signed(axis)), "offset": _tidy(centre_mm)} for axis in self.axes],
        }
        return {key: value for key, value in listed.items() if value}


def listed_symmetries(part: Part, class_name: str, settings: SymmetrySettings, by_look: bool) -> dict[str, Any]:
    """As BOP lists them, in its model's frame: the recipe's, else a BOP source's, else those of the shape."""
    if class_name in settings.overrides:
        mesh = part.mesh.transformed(part.bop_from_model)
        return stated_symmetries(class_name, mesh, settings.overrides[class_name]).as_bop()
    if part.bop and part.bop.info:
        return {key: value for key, value in part.bop.info.items() if key.startswith("symmetries")}
    return {} if by_look and part.mesh.is_patterned else _of_the_shape(part, settings.tolerance)


@cache
def _of_the_shape(part: Part, tolerance: float) -> dict[str, Any]:
    return find_symmetries(part.mesh.transformed(part.bop_from_model), tolerance).as_bop()


def find_symmetries(mesh: Mesh, tolerance: float) -> Symmetries:
    """`tolerance` is a fraction of the part's size."""
    surface = Surface(mesh)

    def is_symmetry(turn: Array) -> bool:
        return fits(surface, surface, pose(turn), tolerance)

    def is_round_about(axis: Array) -> bool:
        return all(map(is_symmetry, turns_about(axis, _UNEVEN_ANGLES_RAD)))

    axes = [axis for axis in surface.axes.T if is_round_about(axis)]
    if len(axes) > 1:
        return Symmetries(surface.centre_m, axes=list(np.eye(3)))
    turns = [np.eye(3)]
    for motion in () if axes else alignments(surface, surface, tolerance, shift=False):
        steps = Rotation.from_matrix((turn := motion[:3, :3]) @ np.transpose(turns, (0, 2, 1))).as_rotvec()
        nearest = int(np.linalg.norm(steps, axis=1).argmin())
        angle = float(np.linalg.norm(steps[nearest]))
        if angle <= _SAME_RAD:
            continue
        if main_axis(surface) is None and is_round_about(axis := unit(Rotation.from_matrix(turn).as_rotvec())):
            axes = [axis]  # a round part whose spread happens to be the same in all directions
            break
        # Two near turns are one if the turn between them fits too: they differ only by the tolerance's play.
        if angle > 0.5 or not is_symmetry(Rotation.from_rotvec(steps[nearest] / 2).as_matrix() @ turns[nearest]):
            turns.append(turn)
    if axes:
        flip = _flip(axes[0])
        return Symmetries(surface.centre_m, [flip] if is_symmetry(flip) else [], axes)
    return Symmetries(surface.centre_m, turns[1:])


def stated_symmetries(name: str, mesh: Mesh, entries: Sequence[Mapping[str, Any]]) -> Symmetries:
    """All that follows from the user's axes. BOP's toolkit combines turns with continuous axes by itself."""
    axes = [unit(np.array(entry["axis"])) for entry in entries if entry["order"] == "continuous"]
    discrete = [entry for entry in entries if entry["order"] != "continuous"]
    steps = [turns_about(unit(np.array(e["axis"])), 2 * np.pi / np.array([e["order"]]))[0] for e in discrete]
    turns = [np.eye(3)]
    for turn in turns:  # grows until the steps give nothing new
        for new in (step @ turn for step in steps):
            images = np.array(turns) @ axes[0] - new @ axes[0] if axes else np.array(turns) - new
            if np.abs(images).reshape(len(turns), -1).max(axis=1).min() > 1e-3:
                turns.append(new)
        if len(turns) > MOST_ELEMENTS:
            raise InputError(f"symmetry.overrides.{name}: no part has all these axes at once. Check their directions.")
    return Symmetries(Surface(mesh).centre_m, turns[1:], axes)


def _flip(axis: Array) -> Array:
    return turns_about(looking_along(axis)[:, 0], np.array([np.pi]))[0]


def _signed(axis: Array) -> Array:
    return axis * np.sign(axis[np.abs(axis).argmax()])


def _tidy(numbers: Array) -> list[float]:
    return (np.round(numbers, 8) + 0.0).tolist()
