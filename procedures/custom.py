"""Procedures that users write: they place the parts, and PartSynth does the rest."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import InputError
from ..core.geometry.transforms import pose, random_rotation
from ..core.parts import Part, Placed
from .context import Context, Layout
from .placement.clusters import drawn_parts


class Scene:
    """A scene being arranged. Lengths are metres, z is up, and the floor is at z = 0.

    `parts` are the targets and distractors that the recipe drew for this scene, largest first. Draw every random
    number from `rng`, so that the dataset can be repeated and resumed.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self.rng = context.stream("own procedure")
        self.parts = drawn_parts(context)
        self.placed: list[Placed] = []

    def place(self, part: Part, centre_m: ArrayLike, rotation: ArrayLike | None = None) -> Placed:
        """Put the centre of the part's bounding box there, turned by a 3x3 rotation matrix."""
        matrix = pose(rotation, centre_m)
        turn = matrix[:3, :3]
        if not (
            np.isfinite(matrix).all() and np.allclose(turn @ turn.T, np.eye(3), atol=1e-6) and np.linalg.det(turn) > 0
        ):
            raise InputError(
                f"'{part.name}' was placed with a position that is no number, or a matrix that is no rotation."
            )
        self.placed.append(Placed(part, matrix))
        return self.placed[-1]

    def drop(self, part: Part, x_m: float, y_m: float) -> Placed | None:
        """Let the part fall there in a random rotation. None, and no part, if it finds no rest in ten tries."""
        for _ in range(10):
            start = Placed(part, pose(random_rotation(self.rng), (x_m, y_m, 0)))
            if landed := self._context.drop(start, self.placed, None):
                self.placed.append(landed)
                return landed
        return None


class CustomArrangement:
    def __init__(self, function: Callable[[Scene], None]) -> None:
        self.function = function

    def __call__(self, context: Context) -> Layout:
        scene = Scene(context)
        self.function(scene)
        if not any(body.part.is_target for body in scene.placed):
            raise InputError(f"The procedure {self.function.__name__} placed no target in scene {context.scene}.")
        return Layout.around(scene.placed)
