"""Choose classes in a source, and build the part library from the choice."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import translate

import numpy as np

from ..freecad.partsynth_tables import folded
from .errors import InputError, suggestion
from .geometry import Array, pose
from .mesh import Mesh, join
from .parts import Library, Part, Placed
from .source import Component, Product, Source

Selectors = Mapping[str, Sequence[str]]


def build_library(source: Source, selectors: Selectors | None, stated_ids: Mapping[str, int]) -> Library:
    """Every use of a chosen product is a target, so no twin of a target is left as an unlabelled distractor."""
    chosen = chosen_products(source, selectors)
    ids = _number(list(chosen), stated_ids)
    category_of = _categories(source, chosen)
    parts: dict[tuple[Product, float], Part] = {}
    assembly = []
    numbered: set[int] = set()
    last_model_id = max(ids.values())
    for component in _rigid_units(source.roots, category_of):
        product, placement = component.product, component.assembly_from_product
        stretch = 1.0 if placement is None else round(float(np.cbrt(np.linalg.det(placement[:3, :3]))), 6)
        baked = pose(np.diag([stretch, abs(stretch), abs(stretch)]))  # a pose cannot hold a mirror or a scale
        if (product, stretch) not in parts:
            model_id = category_id = ids[category_of[product]] if product in category_of else 0
            if category_id and category_id in numbered:
                model_id = last_model_id = last_model_id + 1
            numbered.add(category_id)
            mesh = drafted_mesh(component).transformed(baked)
            parts[product, stretch] = Part.centred(product.name, mesh, category_id, model_id)
        if placement is not None:
            part = parts[product, stretch]
            assembly.append(Placed(part, placement @ np.linalg.inv(part.model_from_drafting @ baked)))
    return Library({ids[name]: name for name in sorted(ids, key=ids.__getitem__)}, (*parts.values(),), (*assembly,))


def drafted_mesh(component: Component) -> Mesh:
    """A part's mesh, or all of a sub-assembly's parts as one mesh in its own frame."""
    if component.product.mesh is not None:
        return component.product.mesh
    own_from_assembly: Array = np.linalg.inv(np.asarray(component.assembly_from_product))
    return join(
        [
            leaf.product.mesh.transformed(own_from_assembly @ leaf.assembly_from_product)
            for leaf in component.walk()
            if leaf.product.mesh is not None and leaf.assembly_from_product is not None
        ]
    )


def _rigid_units(components: Sequence[Component], chosen: Mapping[Product, str]) -> Iterator[Component]:
    for component in components:
        if component.product in chosen or component.product.mesh is not None:
            yield component
        else:
            yield from _rigid_units(component.children, chosen)


class _Finder:
    """Looks a selector up as a name or path, then as a class of the source, then loosely, then as a glob."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._exact: dict[str, list[Product]] = defaultdict(list)
        self._loose: dict[str, list[Product]] = defaultdict(list)
        for component in source.walk():
            for text in (component.product.name, component.path):
                self._exact[text].append(component.product)
                self._loose[folded(text)].append(component.product)

    def find(self, selector: str) -> Sequence[Product]:
        stated = self._source.stated_classes
        found = self._exact.get(selector) or stated.get(selector) or self._loose.get(folded(selector))
        found = found or self._by_glob(selector)
        if not found:
            paths = [component.path for component in self._source.walk()]
            names = [*stated, *(component.product.name for component in self._source.walk())]
            hint = suggestion(selector, paths if "/" in selector else names)
            raise InputError(f"classes: the source has no part or sub-assembly '{selector}'. {hint}")
        return found

    def _by_glob(self, selector: str) -> list[Product]:
        pattern = re.compile(translate(folded(selector)))
        return [
            component.product
            for component in self._source.walk()
            if pattern.match(folded(component.path if "/" in selector else component.product.name))
        ]


def chosen_products(source: Source, selectors: Selectors | None) -> Mapping[str, Sequence[Product]]:
    if selectors:
        finder = _Finder(source)
        return {name: [found for text in texts for found in finder.find(text)] for name, texts in selectors.items()}
    if source.stated_classes:
        return source.stated_classes
    names = dict.fromkeys(component.product.name for component in source.walk() if component.product.mesh)
    raise InputError(f"classes: name the parts to label, such as `classes: [{', '.join(list(names)[:3])}]`.")


def _categories(source: Source, chosen: Mapping[str, Sequence[Product]]) -> dict[Product, str]:
    category_of: dict[Product, str] = {}
    for name, products in chosen.items():
        for product in products:
            if category_of.setdefault(product, name) != name:
                raise InputError(
                    f"classes: '{product.name}' is in both '{category_of[product]}' and '{name}'. "
                    "Copies of one part look alike, so they can only have one class."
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


def _number(names: Sequence[str], stated: Mapping[str, int]) -> dict[str, int]:
    for name in stated:
        if name not in names:
            raise InputError(f"class_ids: there is no class '{name}'. {suggestion(name, names)}")
    taken = set(stated.values())
    if len(taken) < len(stated):
        raise InputError("class_ids: two classes have the same id.")
    free = (number for number in range(1, len(names) + 1) if number not in taken)
    return {name: stated[name] if name in stated else next(free) for name in names}
