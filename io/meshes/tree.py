"""A file's nodes as one mesh, or as an assembly's components."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...core.geometry.mesh import Mesh
from ...core.geometry.transforms import Array, inverse, pose
from ...core.portable.names import numbered
from ...core.source import Component, Product
from .model import Node, joined

_DIGITS = 5  # many formats hold 32-bit floats


@dataclass(frozen=True)
class _Use:
    """A node in the whole file's frame: a part, or a group of other uses."""

    name: str
    matrix: Array
    mesh: Mesh | None = None
    children: tuple["_Use", ...] = ()

    def parts(self) -> Iterator[tuple[Mesh, Array]]:
        if self.mesh:
            yield self.mesh, self.matrix
        for child in self.children:
            yield from child.parts()


def whole_mesh(root: Node) -> Mesh | None:
    return joined(mesh.transformed(matrix) for use in _uses(root, np.eye(4)) for mesh, matrix in use.parts())


def part_count(root: Node) -> int:
    return sum(1 for use in _uses(root, np.eye(4)) for _ in use.parts())


def assembly(root: Node, name: str) -> Component:
    """Its frame is the file's."""
    uses = _uses(replace(root, name=""), np.eye(4))
    if len(uses) == 1 and uses[0].children and uses[0].name == name:
        uses = list(uses[0].children)
    return _Products().component(_Use(name, np.eye(4), None, tuple(uses)), name)


def _uses(node: Node, file_from_parent: Array) -> list[_Use]:
    """A part's children stand beside it, so that its name chooses it alone. So do those of a nameless group."""
    matrix = file_from_parent @ node.matrix
    if not node.instances or not np.linalg.det(matrix):  # a scale of 0 is a way to hide an object
        return []
    name, inner = node.name.strip("\0").strip(), [use for child in node.children for use in _uses(child, matrix)]
    if node.mesh:
        return [_Use(name, matrix, node.mesh), *inner]
    if len(inner) == 1 and inner[0].name in ("", name):
        return [replace(inner[0], name=name)]
    return [_Use(name, matrix, None, tuple(inner))] if name and inner else inner


class _Products:
    """Uses with one name and one shape share a product. Scale and mirror go into the shape, as a pose has neither."""

    def __init__(self) -> None:
        self._products: dict[object, Product] = {}
        self._meshes: dict[object, Mesh] = {}

    def component(self, use: _Use, path: str) -> Component:
        left, sizes, right = np.linalg.svd(use.matrix[:3, :3])
        rotation, name = left @ right, use.name or "part"
        placement = pose(rotation * [np.sign(np.linalg.det(rotation)), 1, 1], use.matrix[:3, 3])
        steps = numbered([child.name or "part" for child in use.children])
        children = tuple(map(self.component, use.children, (f"{path}/{step}" for step in steps)))
        shape: object
        if use.mesh:
            stretch = pose(placement[:3, :3].T @ use.matrix[:3, :3])
            shape = use.mesh, f"{sizes[0]:.{_DIGITS}g}", _rounded(stretch[:3, :3] / sizes[0])
            if shape not in self._meshes:
                self._meshes[shape] = use.mesh.transformed(stretch)
        else:
            local = inverse(placement)
            shape = tuple((c.product, _rounded(local @ np.asarray(c.assembly_from_product))) for c in children)
        product = self._products.setdefault((name, shape), Product(name, self._meshes.get(shape)))
        return Component(path, product, placement, children)


def _rounded(numbers: Array) -> bytes:
    return (numbers.round(_DIGITS) + 0.0).tobytes()
