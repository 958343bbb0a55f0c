"""What a CAD file or a folder of meshes holds, before any class is chosen."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .geometry.mesh import Mesh
from .geometry.transforms import MM_PER_M, Array, apply


@dataclass(frozen=True)
class BopModel:
    """What a BOP source states of a model. `files` are the PLY and then its texture."""

    model_id: int
    category_id: int
    info: Mapping[str, Any]
    files: tuple[Path, ...] = ()


@dataclass(frozen=True, eq=False)
class Product:
    """A part or sub-assembly as drawn once; every use of it shares this object. Only a part has a mesh."""

    name: str
    mesh: Mesh | None = None
    bop: BopModel | None = None


@dataclass(frozen=True, eq=False)
class Component:
    """One use of a product. A loose part has no place in the assembly."""

    path: str
    product: Product
    assembly_from_product: Array | None
    children: tuple["Component", ...] = ()

    def walk(self) -> Iterator["Component"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def has_surface(self) -> bool:
        return any(inner.product.mesh for inner in self.walk())

    @property
    def kind(self) -> str:
        return "assembly" if self.children else "part" if self.product.mesh else "empty"

    @property
    def extents_m(self) -> Array:
        """Of its bounding box, in its part frame."""
        ends = [np.zeros(3)] * (not self.has_surface)
        for mesh, matrix in self.meshes():
            points = apply(matrix, mesh.vertices_m)
            ends += [points.min(axis=0), points.max(axis=0)]
        return np.ptp(ends, axis=0)

    def meshes(self) -> Iterator[tuple[Mesh, Array]]:
        """Its mesh or those of all its parts, each with the matrix into its part frame."""
        if self.product.mesh:
            yield self.product.mesh, np.eye(4)
        elif self.children:
            part_from_assembly = np.linalg.inv(np.asarray(self.assembly_from_product))
            for leaf in self.walk():
                if leaf.product.mesh:
                    yield leaf.product.mesh, part_from_assembly @ np.asarray(leaf.assembly_from_product)


@dataclass(frozen=True)
class Source:
    roots: tuple[Component, ...]
    files: tuple[Path, ...]
    stated_classes: Mapping[str, tuple[Product, ...]]
    notes: tuple[str, ...] = ()

    def walk(self) -> Iterator[Component]:
        for root in self.roots:
            yield from root.walk()


def size_text(extents_m: Array) -> str:
    return " x ".join(f"{float(f'{side:.4g}'):g}" for side in np.round(np.multiply(extents_m, MM_PER_M), 9)) + " mm"
