"""STEP assemblies, through OpenCASCADE: the product tree, its instances and their placements."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from OCP.collections import Sequence_TDF_Label
from OCP.IFSelect import IFSelect_RetDone
from OCP.Message import Message
from OCP.STEPCAFControl import STEPCAFControl_Reader
from OCP.TCollection import TCollection_ExtendedString
from OCP.TDataStd import TDataStd_Name
from OCP.TDF import TDF_Label
from OCP.TDocStd import TDocStd_Document
from OCP.XCAFDoc import XCAFDoc_DocumentTool, XCAFDoc_ShapeTool

from ..core.errors import InputError
from ..core.geometry import Array
from ..core.mesh import Mesh, join
from ..core.source import Component, Product, Source
from ..freecad.partsynth_tables import numbered
from .tessellation import matrix_m, tessellate

MAX_BYTES = 4 << 30
MAX_NESTING = 100
MAX_INSTANCES = 1_000_000
# XCAF splits a part that mixes kinds of geometry into pieces that it names like this. They are not products.
_PIECE = re.compile("COMPOUND|COMPSOLID|SOLID|SHELL|FACE|WIRE|EDGE|VERTEX|")


@dataclass(frozen=True)
class _Definition:
    product: Product
    uses: tuple[tuple["_Definition", Array], ...] = ()
    instances: int = 1


def read_step(path: Path) -> Source:
    document = TDocStd_Document(TCollection_ExtendedString("XmlXCAF"))
    files = _transfer(path, document)
    labels = Sequence_TDF_Label()
    XCAFDoc_DocumentTool.ShapeTool_s(document.Main()).GetFreeShapes(labels)
    tree = _Tree(path)
    roots = [use for label in labels if (use := tree.use(label, 0))]
    if not roots:
        raise InputError(f"{path} holds no part with a surface. Export solids or surfaces, not only sketches.")
    return Source(_components(roots, "", np.eye(4)), files, {}, tuple(tree.notes))


def _transfer(path: Path, document: Any) -> tuple[Path, ...]:
    """Read the file into the document, and return it with the files that it refers to."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB. Export the sub-assembly that you need.")
    Message.DefaultMessenger_s().ChangePrinters().Clear()  # or it prints to our standard output
    reader = STEPCAFControl_Reader()
    if reader.ReadFile(str(path.absolute())) != IFSelect_RetDone:  # references resolve only from an absolute path
        raise InputError(f"{path} is not a readable STEP file: it is empty, cut short, or in another format.")
    syntax = reader.Reader().WS().Model().GlobalCheck(True)
    if syntax.NbFails():  # transferring a model with dangling references crashes OpenCASCADE
        raise InputError(f"{path} is damaged ({syntax.CFail(1)}). Export it again.")
    reader.Transfer(document)
    files = [path]
    for reference in reader.ExternFiles():
        files.append(path.parent / reference.GetName().ToCString())
        if not reference.GetTransferStatus():
            problem = "is damaged" if files[-1].exists() else "is missing"
            raise InputError(f"{path} refers to {files[-1]}, which {problem}.")
    return (path, *sorted(files[1:]))


class _Tree:
    """Reads each product once, however often it is used."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._definitions: dict[int, _Definition | None] = {}
        self.notes: list[str] = []

    def use(self, label: Any, depth: int) -> tuple[_Definition, Array] | None:
        if depth > MAX_NESTING:
            raise InputError(f"{self._path} nests sub-assemblies more than {MAX_NESTING} deep.")
        referred = _referred(label)
        if referred.Tag() not in self._definitions:
            self._definitions[referred.Tag()] = self._define(referred, depth)
        definition = self._definitions[referred.Tag()]
        if definition is None:
            return None
        is_use = XCAFDoc_ShapeTool.IsReference_s(label)
        return definition, matrix_m(XCAFDoc_ShapeTool.GetLocation_s(label)) if is_use else np.eye(4)

    def _define(self, label: Any, depth: int) -> _Definition | None:
        name = _name(label) or self._path.stem
        children = Sequence_TDF_Label()
        XCAFDoc_ShapeTool.GetComponents_s(label, children)
        pieces: list[Any] = []
        products: list[Any] = []
        for child in children:
            is_piece = _name(child).startswith("=>") and _PIECE.fullmatch(_name(_referred(child)))
            (pieces if is_piece else products).append(child)
        if not products:
            mesh = self._mesh(name, [label])
            if mesh is None:
                self.notes.append(f"'{name}' has no surface and is left out.")
                return None
            return _Definition(Product(name, mesh))
        uses = [use for child in products if (use := self.use(child, depth + 1))]
        if own := self._mesh(name, pieces):  # bodies drafted in the assembly itself
            uses.append((_Definition(Product(f"{name} body", own)), np.eye(4)))
        instances = sum(definition.instances for definition, _ in uses)
        if instances > MAX_INSTANCES:
            raise InputError(f"{self._path} has more than {MAX_INSTANCES:,} part instances.")
        return _Definition(Product(name), tuple(uses), instances) if uses else None

    def _mesh(self, name: str, labels: Sequence[Any]) -> Mesh | None:
        results = [tessellate(label) for label in labels]
        if failed := sum(failed for _, failed in results):
            self.notes.append(f"{failed} faces of '{name}' could not be meshed and are left out.")
        meshes = [mesh for mesh, _ in results if mesh]
        return join(meshes) if meshes else None


def _components(
    uses: Sequence[tuple[_Definition, Array]], parent: str, assembly_from_parent: Array
) -> tuple[Component, ...]:
    components = []
    steps = numbered([definition.product.name for definition, _ in uses])
    for step, (definition, parent_from_product) in zip(steps, uses, strict=True):
        path, placement = parent + step, assembly_from_parent @ parent_from_product
        components.append(
            Component(path, definition.product, placement, _components(definition.uses, f"{path}/", placement))
        )
    return tuple(components)


def _referred(label: Any) -> Any:
    referred = TDF_Label()
    return referred if XCAFDoc_ShapeTool.GetReferredShape_s(label, referred) else label


def _name(label: Any) -> str:
    attribute = TDataStd_Name()
    return attribute.Get().ToExtString().strip() if label.FindAttribute(TDataStd_Name.GetID_s(), attribute) else ""
