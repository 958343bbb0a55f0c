"""A FreeCAD document's tree of parts."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import FreeCAD
import Part

from .portable.errors import MAX_NESTING, RefusalError
from .portable.names import numbered
from .triangles import Triangles, ply_bytes, triangles_of

_CONTAINERS = ("App::Part", "App::DocumentObjectGroup", "App::LinkGroup")

# These make a new shape of their operands, which then are no separate parts.
_CONSUMERS = (
    *("Part::Boolean", "Part::MultiFuse", "Part::MultiCommon", "Part::Compound", "Part::FilletBase", "Part::Offset"),
    *("Part::Thickness", "Part::Extrusion", "Part::Revolution", "Part::Loft", "Part::Sweep", "PartDesign::Boolean"),
)

_DATUMS = ("App::Origin", "App::OriginFeature", "App::DatumElement", "App::LocalCoordinateSystem", "Part::Datum")


@dataclass(eq=False)
class Product:
    """All uses of one shape, or of one sub-assembly, share this."""

    name: str
    triangles: Triangles | None = None


@dataclass(eq=False)
class Component:
    """`item` is the document's object, which may be a link."""

    product: Product
    item: Any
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
        if depth > MAX_NESTING:
            raise RefusalError(f"'{top.Label}' nests sub-assemblies more than {MAX_NESTING} deep.")
        item, matrix = top.getSubObject(subname, retType=2, matrix=FreeCAD.Matrix())[:2]
        target, matrix = item.getLinkedObject(recursive=True, matrix=matrix, transform=False)
        if not (_is_a(target, _CONTAINERS) or _is_array(target)):
            product = self._part(target)
            return Component(product, item, matrix) if product else None
        children = []
        for name in item.getSubObjects():
            child = top.getSubObject(subname + name, retType=1)
            flag = item.isElementVisible(name.rstrip("."))
            in_link_group = flag if _is_a(target, ("App::LinkGroup",)) else -1
            shown = flag != 0 if _is_array(target) else self._is_shown(child, in_link_group)
            if shown and (found := self._component(top, subname + name, depth + 1)):
                children.append(found)
        if not children:
            return None
        content = tuple((id(child.product), rounded(matrix.inverse() * child.matrix)) for child in children)
        return Component(self._product(content, target.Label, None), item, matrix, children)

    def _part(self, item: Any) -> Product | None:
        if item.FullName not in self._by_object:
            triangles = triangles_of(item)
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
    counts = (getattr(item, name, 0) for name in ("ElementCount", "Count"))
    return item.hasExtension("App::LinkBaseExtension") and any(counts)


def _arrays(user: Any, item: Any) -> bool:
    """Draft's arrays take the place of their base."""
    return hasattr(user, "Count") and getattr(user, "Base", None) == item


def _holds(parent: Any, item: Any) -> bool:
    is_link = parent.getLinkedObject(False) != parent
    return not is_link and item in (*getattr(parent, "Group", ()), *getattr(parent, "ElementList", ()))


def rounded(matrix: Any) -> tuple[float, ...]:
    return tuple(round(value, 5) + 0.0 for value in matrix.A)


def _name_paths(components: Sequence[Component], parent: str) -> None:
    for component, step in zip(components, numbered([c.product.name for c in components]), strict=True):
        component.path = parent + step
        _name_paths(component.children, f"{component.path}/")


def merged(component: Component, local: Any) -> Triangles:
    """All its parts as one mesh. `local` maps the assembly's frame to the mesh's."""
    points: list[Any] = []
    faces: list[tuple[int, ...]] = []
    for leaf in component.walk():
        if leaf.product.triangles:
            matrix = local * leaf.matrix
            step = 1 if matrix.determinant() > 0 else -1
            faces += [tuple(index + len(points) for index in face[::step]) for face in leaf.product.triangles.faces]
            points += [matrix.multVec(point) for point in leaf.product.triangles.points]
    return Triangles(points, faces)


def rigid_part(matrix: Any) -> Any:
    """The nearest placement. A link's scale or mirror cannot be in a pose, so it goes into the mesh."""
    x, y = (FreeCAD.Vector(*matrix.A[axis:12:4]) for axis in (0, 1))
    return FreeCAD.Placement(FreeCAD.Vector(*matrix.A[3:12:4]), FreeCAD.Rotation(x, y, x.cross(y), "XYZ")).toMatrix()
