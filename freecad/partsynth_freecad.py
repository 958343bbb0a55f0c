"""The logic of the two macros: a FreeCAD document's tree of parts, as a list and as meshes."""

import hashlib
import os
import re
import struct
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import FreeCAD
import MeshPart
import Part
import partsynth_tables as tables

DEFLECTION_PER_SIZE = 0.001
DEFLECTION_RAD = 0.4
_CONTAINERS = ("App::Part", "App::DocumentObjectGroup", "App::LinkGroup")
# These make a new shape of their operands, which then are no parts of their own.
_CONSUMERS = (
    *("Part::Boolean", "Part::MultiFuse", "Part::MultiCommon", "Part::Compound", "Part::FilletBase", "Part::Offset"),
    *("Part::Thickness", "Part::Extrusion", "Part::Revolution", "Part::Loft", "Part::Sweep", "PartDesign::Boolean"),
)
_DATUMS = ("App::Origin", "App::OriginFeature", "App::DatumElement", "App::LocalCoordinateSystem", "Part::Datum")
Triangles = tuple[list[Any], list[tuple[int, ...]]]


@dataclass(eq=False)
class Product:
    """All uses of one shape, or of one sub-assembly, share this."""

    name: str
    triangles: Triangles | None = None


@dataclass(eq=False)
class Component:
    product: Product
    label: str
    matrix: Any
    children: list["Component"] = field(default_factory=list)
    path: str = ""

    def walk(self) -> Iterator["Component"]:
        yield self
        for child in self.children:
            yield from child.walk()


class Tree:
    """What the document shows. FreeCAD's STEP import copies a part for each use, so copies are joined again."""

    def __init__(self, document: Any) -> None:
        self.hidden: list[str] = []
        self._by_content: dict[object, Product] = {}
        self._by_object: dict[str, Product | None] = {}
        tops = [item for item in document.Objects if not any(_holds(parent, item) for parent in item.InList)]
        self.roots = [found for item in tops if self._is_shown(item) and (found := self._component(item, "", 0))]
        labels = Counter(re.sub(r"\d{3}$", "", item.Label) for item in document.Objects)
        for product in self._by_content.values():  # FreeCAD keeps labels apart by counting: Pin, Pin001
            if labels[stem := re.sub(r"\d{3}$", "", product.name)] > 1 and document.getObjectsByLabel(stem):
                product.name = stem
        _name_paths(self.roots, "")

    def walk(self) -> Iterator[Component]:
        for root in self.roots:
            yield from root.walk()

    def _is_shown(self, item: Any, in_link_group: int = -1) -> bool:
        if _is_a(item, _DATUMS) or any(_is_a(user, _CONSUMERS) or _arrays(user, item) for user in item.InList):
            return False
        if shown := bool(item.Visibility if in_link_group < 0 else in_link_group):
            return True
        if not any(user.getLinkedObject(False) == item for user in item.InList) and Part.getShape(item).Faces:
            self.hidden.append(item.Label)
        return shown

    def _component(self, top: Any, subname: str, depth: int) -> Component | None:
        if depth > tables.MAX_NESTING:
            raise tables.TableError(f"'{top.Label}' nests sub-assemblies more than {tables.MAX_NESTING} deep.")
        item, matrix = top.getSubObject(subname, retType=2, matrix=FreeCAD.Matrix())[:2]
        target, matrix = item.getLinkedObject(recursive=True, matrix=matrix, transform=False)
        if not (_is_a(target, _CONTAINERS) or _is_array(target)):
            product = self._part(target)
            return Component(product, item.Label, matrix) if product else None
        children = []
        for name in item.getSubObjects():
            child = top.getSubObject(subname + name, retType=1)
            flag = item.isElementVisible(name.rstrip("."))
            shown = (
                flag != 0
                if _is_array(target)
                else self._is_shown(child, flag if _is_a(target, ("App::LinkGroup",)) else -1)
            )
            if shown and (found := self._component(top, subname + name, depth + 1)):
                children.append(found)
        if not children:
            return None
        content = tuple((id(child.product), _rounded(matrix.inverse() * child.matrix)) for child in children)
        return Component(self._product(content, target.Label, None), item.Label, matrix, children)

    def _part(self, item: Any) -> Product | None:
        if item.FullName not in self._by_object:
            triangles = _triangles(item)
            self._by_object[item.FullName] = triangles and self._product(
                hashlib.sha256(ply_bytes(triangles)).digest(), item.Label, triangles
            )
        return self._by_object[item.FullName]

    def _product(self, content: object, label: str, triangles: Triangles | None) -> Product:
        product = self._by_content.setdefault(content, Product(label, triangles))
        product.name = min(product.name, label, key=len)
        return product


def _is_a(item: Any, types: Sequence[str]) -> bool:
    return any(map(item.isDerivedFrom, (name for name in types if FreeCAD.Base.TypeId.fromName(name).Key)))


def _is_array(item: Any) -> bool:
    """A link array of App or of Draft."""
    return item.hasExtension("App::LinkBaseExtension") and bool(
        getattr(item, "ElementCount", 0) or getattr(item, "Count", 0)
    )


def _arrays(user: Any, item: Any) -> bool:
    """Draft's arrays take the place of their base."""
    return hasattr(user, "Count") and getattr(user, "Base", None) == item


def _holds(parent: Any, item: Any) -> bool:
    is_link = parent.getLinkedObject(False) != parent
    return not is_link and item in (*getattr(parent, "Group", ()), *getattr(parent, "ElementList", ()))


def _rounded(matrix: Any) -> tuple[float, ...]:
    return tuple(round(value, 5) + 0.0 for value in matrix.A)


def _name_paths(components: Sequence[Component], parent: str) -> None:
    for component, step in zip(components, tables.numbered([c.product.name for c in components]), strict=True):
        component.path = parent + step
        _name_paths(component.children, f"{component.path}/")


def _triangles(item: Any) -> Triangles | None:
    """In the frame in which it was drafted: without the object's own placement."""
    if _is_a(item, ("Mesh::Feature",)):
        mesh = item.Mesh.copy()
        mesh.Placement = FreeCAD.Placement()
    else:
        shape = Part.getShape(item, transform=False)
        if shape.isNull() or not shape.Faces:
            return None
        faces = Part.makeCompound(shape.Faces).cleaned()
        deflection = DEFLECTION_PER_SIZE * faces.BoundBox.DiagonalLength
        mesh = MeshPart.meshFromShape(Shape=faces, LinearDeflection=deflection, AngularDeflection=DEFLECTION_RAD)
    return mesh.Topology if mesh.CountFacets else None


def ply_bytes(triangles: Triangles) -> bytes:
    points, faces = triangles
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    rows = [*(struct.pack("<3f", *point) for point in points), *(struct.pack("<B3i", 3, *face) for face in faces)]
    return header.encode() + b"".join(rows)


def _merged(component: Component, local: Any) -> Triangles:
    """All its parts as one mesh. `local` maps the assembly's frame to the mesh's."""
    points: list[Any] = []
    faces: list[tuple[int, ...]] = []
    for leaf in component.walk():
        if leaf.product.triangles:
            matrix = local * leaf.matrix
            step = 1 if matrix.determinant() > 0 else -1
            faces += [tuple(index + len(points) for index in face[::step]) for face in leaf.product.triangles[1]]
            points += [matrix.multVec(point) for point in leaf.product.triangles[0]]
    return points, faces


def _rigid_part(matrix: Any) -> Any:
    """The nearest placement. A link's scale or mirror cannot be in a pose, so it goes into the mesh."""
    x, y = (FreeCAD.Vector(*matrix.A[axis:12:4]) for axis in (0, 1))
    return FreeCAD.Placement(FreeCAD.Vector(*matrix.A[3:12:4]), FreeCAD.Rotation(x, y, x.cross(y), "XYZ")).toMatrix()


def write_part_list(tree: Tree, folder: Path) -> str:
    uses = Counter(component.product for component in tree.walk())
    first = {component.product: component for component in reversed(list(tree.walk()))}
    rows = [(first[p].path, p.name, "part" if p.triangles else "assembly", count, "") for p, count in uses.items()]
    tables.write_part_list(folder / "PartList.csv", rows)
    return f"Wrote {folder / 'PartList.csv'}. Fill in its category column, and save it there as CategoryList.csv."


def export_parts(tree: Tree, folder: Path) -> str:
    selectors = tables.read_category_list(folder / "CategoryList.csv")
    category_of = _categories(tree, selectors)
    shapes: dict[object, tuple[Component, Any, list[Any]]] = {}
    for component in _rigid_units(tree.roots, category_of):
        rigid = _rigid_part(component.matrix)
        key = component.product, _rounded(rigid.inverse() * component.matrix)
        rows = [rigid.A[start : start + 4] for start in (0, 4, 8)]
        shapes.setdefault(key, (component, rigid.inverse(), []))[2].append((component.path, rows))
    with tables.PartFolder(folder, list(selectors)) as target:
        for component, local, instances in shapes.values():
            product = component.product
            target.add(product.name, category_of.get(product, ""), ply_bytes(_merged(component, local)), instances, {})
    return f"Wrote {len(shapes)} meshes to Classes and Structure in {folder}. Give PartSynth that folder as its source."


def _categories(tree: Tree, selectors: dict[str, tuple[str, ...]]) -> dict[Product, str]:
    by_text: dict[str, set[Product]] = {}
    for component in tree.walk():
        for text in (component.path, component.product.name, component.label):
            by_text.setdefault(tables.folded(text), set()).add(component.product)
    category_of: dict[Product, str] = {}
    for name, text in ((name, text) for name, texts in selectors.items() for text in texts):
        if tables.folded(text) not in by_text:
            raise tables.TableError(f"The document shows no part '{text}'. {tables.suggestion(text, by_text)}")
        for product in by_text[tables.folded(text)]:
            if category_of.setdefault(product, name) != name:
                raise tables.TableError(f"'{product.name}' is in both '{category_of[product]}' and '{name}'.")
    return category_of


def _rigid_units(components: Sequence[Component], category_of: dict[Product, str]) -> Iterator[Component]:
    for component in components:
        if component.children and component.product not in category_of:
            yield from _rigid_units(component.children, category_of)
            continue
        name = category_of.get(component.product, "")
        for inner in component.walk():
            if category_of.get(inner.product, name) != name:
                raise tables.TableError(
                    f"'{category_of[inner.product]}' overlaps '{name}': {inner.path} lies within it."
                )
        yield component


def run(action: Callable[[Tree, Path], str]) -> None:
    """Works in the document's folder, or in PARTSYNTH_FOLDER. Without a window, a failure ends with status 2."""
    try:
        if not (document := FreeCAD.ActiveDocument):
            raise tables.TableError("Open the assembly first.")
        named = os.environ.get("PARTSYNTH_FOLDER") or (document.FileName and os.path.dirname(document.FileName))
        if not named and FreeCAD.GuiUp:
            raise tables.TableError("Save the document first: the lists and meshes go into its folder.")
        tree = Tree(document)
        if not tree.roots:
            raise tables.TableError(f"'{document.Label}' shows no part with a surface.")
        message, failed = action(tree, Path(named).absolute()), False
        message += f"\nHidden, and so left out: {', '.join(dict.fromkeys(tree.hidden))}" if tree.hidden else ""
    except (tables.TableError, OSError) as error:
        message, failed = str(error), True
    print(f"PartSynth: {message}", flush=True)
    if FreeCAD.GuiUp:
        from PySide import QtCore, QtWidgets

        box = QtWidgets.QMessageBox(
            QtWidgets.QMessageBox.Warning if failed else QtWidgets.QMessageBox.Information, "PartSynth", message
        )
        box.setTextFormat(QtCore.Qt.PlainText)
        box.exec()
    elif failed:
        os._exit(2)
