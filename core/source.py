"""What a CAD file or a folder of meshes holds, before any class is chosen."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from .geometry import Array
from .mesh import Mesh


@dataclass(frozen=True, eq=False)
class Product:
    """A part or sub-assembly as drafted once; every use of it shares this object. Only a part has a mesh."""

    name: str
    mesh: Mesh | None = None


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


@dataclass(frozen=True)
class Source:
    roots: tuple[Component, ...]
    files: tuple[Path, ...]
    stated_classes: Mapping[str, tuple[Product, ...]]
    notes: tuple[str, ...] = ()

    def walk(self) -> Iterator[Component]:
        for root in self.roots:
            yield from root.walk()
