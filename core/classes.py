"""Choose classes in a source, and build the part library from the choice."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import translate

import numpy as np

from .errors import InputError, suggestion
from .geometry.mesh import Mesh, join
from .geometry.transforms import Array, pose
from .parts import Library, Part, Placed
from .portable.names import folded
from .source import Component, Product, Source

Selectors = Mapping[str, Sequence[str]]
Chosen = Mapping[str, Sequence[Product]]


@dataclass(frozen=True)
class Copy:
    """A product's shape is that of `original`, moved."""

    original: Component
    copy_from_original: Array


def build_library(
    source: Source, chosen: Chosen, stated_ids: Mapping[str, int], copies: Mapping[Product, Copy]
) -> Library:
    """Every use and every copy of a chosen product is a target, so that none is left as an unlabelled distractor."""
    ids = _number(chosen, stated_ids)
    category_of = _categories(source, chosen, copies)
    model_ids = _ModelIds(ids.values(), [product.bop.model_id for product in category_of if product.bop])
    parts: dict[tuple[Product, float], Part] = {}
    assembly = []
    for use in _rigid_units(source.roots, category_of.keys() | copies.keys()):
        copy, placement = copies.get(use.product), use.assembly_from_product
        shape = copy.original if copy else use
        product = shape.product
        stretch = 1.0 if placement is None else round(float(np.cbrt(np.linalg.det(placement[:3, :3]))), 6)
        baked = pose(np.diag([stretch, abs(stretch), abs(stretch)]))  # a pose cannot hold a mirror or a scale
        if (product, stretch) not in parts:
            category_id = ids[category_of[product]] if product in category_of else 0
            model_id = category_id and model_ids.next_for(category_id, product)
            mesh = part_frame_mesh(shape).transformed(baked)
            parts[product, stretch] = Part.centred(product.name, mesh, category_id, model_id, product.bop)
        if (used := use.product.mesh) and copy and product.mesh and used.vertices_m is product.mesh.vertices_m:
            first, product = parts[product, stretch], use.product  # the same part and BOP model, in other colours
            parts.setdefault((product, stretch), replace(first, mesh=replace(first.mesh, colours=used.colours)))
        if placement is not None:
            part, placement = parts[product, stretch], placement @ copy.copy_from_original if copy else placement
            assembly.append(Placed(part, placement @ np.linalg.inv(part.model_from_part @ baked), use.path))
    names = {ids[name]: name for name in sorted(ids, key=ids.__getitem__)}
    return Library(names, (*parts.values(),), (*assembly,), _copy_notes(source, chosen, category_of, copies))


def part_frame_mesh(component: Component) -> Mesh:
    """A part's mesh, or all of a sub-assembly's parts as one mesh in its part frame."""
    return component.product.mesh or join([mesh.transformed(matrix) for mesh, matrix in component.meshes()])


class _ModelIds:
    """A class's first shape has the class's id. Further shapes keep a BOP id that is free, or count on from the top."""

    def __init__(self, class_ids: Iterable[int], bop_ids: Iterable[int]) -> None:
        self._class_ids, self._given = set(class_ids), set[int]()
        self._last = max([*self._class_ids, *bop_ids], default=0)

    def next_for(self, category_id: int, product: Product) -> int:
        if category_id not in self._given:
            self._given.add(category_id)
            return category_id
        if product.bop and product.bop.model_id not in self._class_ids:
            return product.bop.model_id
        self._last += 1
        return self._last


def _copy_notes(
    source: Source, chosen: Chosen, category_of: Mapping[Product, str], copies: Mapping[Product, Copy]
) -> tuple[str, ...]:
    named, paths_of = {product for products in chosen.values() for product in products}, defaultdict(list)
    for component in source.walk():
        if component.product in copies and component.product in category_of and component.product not in named:
            paths_of[category_of[component.product]].append(component.path)
    note = "The same shape as '{}', and so labelled as it: {}."
    return tuple(note.format(name, first_few(paths)) for name, paths in paths_of.items())


def first_few(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _rigid_units(components: Sequence[Component], whole: Container[Product]) -> Iterator[Component]:
    for component in components:
        if component.product in whole or component.product.mesh is not None:
            yield component
        else:
            yield from _rigid_units(component.children, whole)


class _Finder:
    """Looks a selector up as a name, a path or a class of the source, then loosely, then as a glob."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._with_surface = {component.product for component in source.walk() if component.has_surface}
        self._exact: dict[str, list[Product]] = defaultdict(list)
        self._loose: dict[str, list[Product]] = defaultdict(list)
        for component in source.walk():
            bop = component.product.bop
            for text in (component.product.name, component.path, *([str(bop.model_id)] if bop else [])):
                self._exact[text].append(component.product)
                self._loose[folded(text)].append(component.product)

    def find(self, selector: str, class_name: str) -> Sequence[Product]:
        stated = self._source.stated_classes
        found: Sequence[Product] | None = self._exact.get(selector)
        if selector in stated and (selector == class_name or not found):  # all its shapes, whatever their names
            found = [*stated[selector], *(found or ())]
        found = found or self._loose.get(folded(selector))
        found = found or self._by_glob(selector)
        if not found:
            paths = [component.path for component in self._source.walk()]
            names = [*stated, *(component.product.name for component in self._source.walk())]
            hint = suggestion(selector, paths if "/" in selector else names)
            raise InputError(f"classes: the source has no part or sub-assembly '{selector}'. {hint}")
        solid = [product for product in dict.fromkeys(found) if product in self._with_surface]
        if not solid:
            raise InputError(f"classes: '{selector}' has no surface, so it cannot be seen or labelled.")
        return solid

    def _by_glob(self, selector: str) -> list[Product]:
        pattern = re.compile(translate(folded(selector)))
        uses = self._source.walk()
        return [use.product for use in uses if pattern.match(folded(use.path if "/" in selector else use.product.name))]


def chosen_products(source: Source, selectors: Selectors | None) -> Chosen:
    if selectors:
        finder = _Finder(source)
        return {
            name: [found for text in texts for found in finder.find(text, name)] for name, texts in selectors.items()
        }
    if source.stated_classes:
        return source.stated_classes
    names = dict.fromkeys(component.product.name for component in source.walk() if component.product.mesh)
    raise InputError(f"classes: name the parts to label, such as `classes: [{', '.join(list(names)[:3])}]`.")


def _categories(source: Source, chosen: Chosen, copies: Mapping[Product, Copy]) -> dict[Product, str]:
    category_of: dict[Product, str] = {}
    for name, products in chosen.items():
        for product in products:
            if category_of.setdefault(product, name) != name:
                raise InputError(
                    f"classes: '{product.name}' is in both '{category_of[product]}' and '{name}'. "
                    "Copies of one part look alike, so they can only have one class."
                )
    for product, copy in copies.items():
        original = copy.original
        if (name := category_of.get(original.product, "")) and category_of.setdefault(product, name) != name:
            raise InputError(
                f"classes: '{category_of[product]}' and '{name}' have the same shape ('{product.name}' and "
                f"{original.path}), so no picture can tell them apart. Make them one class, or leave one out."
            )
    for outer in _rigid_units(source.roots, category_of):
        name = category_of.get(outer.product, "")
        for inner in outer.walk():
            if category_of.get(inner.product, name) != name:
                raise InputError(
                    f"classes: '{category_of[inner.product]}' overlaps '{name}': {inner.path} lies within "
                    f"{outer.path}. A pixel has one class, so choose the sub-assembly or its part."
                )
    return category_of


def _number(chosen: Chosen, stated: Mapping[str, int]) -> dict[str, int]:
    names = list(chosen)
    for name in stated:
        if name not in names:
            raise InputError(f"class_ids: there is no class '{name}'. {suggestion(name, names)}")
    taken = set(stated.values())
    if len(taken) < len(stated):
        raise InputError("class_ids: two classes have the same id.")
    stated = dict(stated)
    for name, (first, *_) in chosen.items():
        if first.bop and name not in stated and first.bop.category_id not in taken:
            stated[name] = first.bop.category_id
            taken.add(stated[name])
    free = (number for number in range(1, len(names) + 1) if number not in taken)
    return {name: stated[name] if name in stated else next(free) for name in names}
