"""What the reader of any mesh format gives: named nodes that place meshes, and the unit of their numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from ...core.geometry.mesh import Mesh, join
from ...core.geometry.transforms import Array
from ...core.portable.errors import MAX_NESTING

Layout = Literal["named", "exported", "bop", "loose"]  # of a folder: meshes.files, Classes/Structure, BOP's, or none
MAX_BYTES = 2 << 30
MAX_INSTANCES = 100_000
MAX_TRIANGLES = 100_000_000


class UnreadableError(Exception):
    """Its message goes on from the file's name, as in "is empty."."""


@dataclass(frozen=True, eq=False)
class Node:
    """`matrix` places it in its parent, and may scale or mirror. A node may be the child of several."""

    name: str = ""
    mesh: Mesh | None = None
    children: Sequence["Node"] = ()
    matrix: Array = field(default_factory=lambda: np.eye(4))

    def __post_init__(self) -> None:
        if not np.isfinite(self.matrix).all():
            raise UnreadableError(f"is damaged: the place of '{self.name}' has values that are not numbers.")
        check_extent(self.depth, self.instances)
        if self.triangles > MAX_TRIANGLES:
            raise UnreadableError(f"has more than {MAX_TRIANGLES:,} triangles with all its instances. Simplify it.")

    @cached_property
    def depth(self) -> int:
        return max((child.depth + 1 for child in self.children), default=0)

    @cached_property
    def instances(self) -> int:
        return bool(self.mesh) + sum(child.instances for child in self.children)

    @cached_property
    def triangles(self) -> int:
        return (len(self.mesh.faces) if self.mesh else 0) + sum(child.triangles for child in self.children)


@dataclass(frozen=True)
class Model:
    """`is_one_thing` is false for separate objects that only share a printer's bed."""

    nodes: Sequence[Node]
    metres_per_unit: float | None = None
    is_one_thing: bool = True


def check_extent(depth: int = 0, instances: int = 0) -> None:
    if depth > MAX_NESTING:
        raise UnreadableError(f"nests its objects more than {MAX_NESTING} deep, or one of them contains itself.")
    if instances > MAX_INSTANCES:
        raise UnreadableError(f"has more than {MAX_INSTANCES:,} part instances.")


def joined(pieces: Iterable[Mesh | None]) -> Mesh | None:
    meshes = [piece for piece in pieces if piece]
    return join(meshes) if len(meshes) > 1 else next(iter(meshes), None)


def scaling(factors: float | Array) -> Array:
    return np.diag([*np.broadcast_to(factors, 3), 1.0])
