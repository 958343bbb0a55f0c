"""A source's tree as text and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..core.geometry.transforms import MM_PER_M, Array, apply
from ..core.source import Component, Product, Source, size_text


def source_as_json(source: Source) -> dict[str, Any]:
    sizes: dict[Product, Any] = {}
    components = []
    for component in source.walk():
        if component.product not in sizes:
            sizes[component.product] = (component.extents_m * MM_PER_M).tolist()
        placement = component.assembly_from_product
        matrix = None if placement is None else [*(placement * [1, 1, 1, MM_PER_M])[:3].tolist(), [0, 0, 0, 1]]
        names = {"path": component.path, "name": component.product.name, "kind": component.kind}
        components.append(names | {"size_mm": sizes[component.product], "matrix_mm": matrix})
    low, high = _bounds_mm(source)
    box = {"bbox_min_mm": low.tolist(), "bbox_max_mm": high.tolist()}
    return {"leaf_instances": _leaves(source), **box, "components": components, "notes": source.notes}


def source_as_tree(source: Source) -> str:
    parts = len({_part(component) for component in source.walk() if not component.children})
    size = size_text(np.ptp(_bounds_mm(source), axis=0) / MM_PER_M)
    summary = f"{_leaves(source)} instances of {parts} parts, {size} in all"
    return "\n".join([*_lines(source.roots, "", set()), summary])


def _lines(components: Sequence[Component], indent: str, opened: set[Product]) -> Iterator[str]:
    """Repeats of a product share a line, and a sub-assembly is opened once."""
    counts = Counter(map(_part, components))
    names = Counter(name for name, _ in counts)
    for component in components:
        if count := counts.pop(_part(component), 0):
            product = component.product
            name = product.name if names[product.name] == 1 else component.path.rpartition("/")[2]
            shown = "".join(letter if letter.isprintable() else "?" for letter in name)
            size = size_text(component.extents_m) if component.has_surface else "empty"
            yield f"{indent}{shown}{f' ({count}x)' * (count > 1)}: {size}"
            if product not in opened:
                opened.add(product)
                yield from _lines(component.children, indent + "  ", opened)


def _part(component: Component) -> tuple[str, int]:
    """Equal for all uses of a product, whatever their colours."""
    product = component.product
    return product.name, id(product.mesh.vertices_m if product.mesh else product)


def _leaves(source: Source) -> int:
    return sum(not component.children for component in source.walk())


def _bounds_mm(source: Source) -> Array:
    boxes = []
    for component in source.walk():
        if mesh := component.product.mesh:
            placement = component.assembly_from_product
            points = mesh.vertices_m if placement is None else apply(placement, mesh.vertices_m)
            boxes += [points.min(axis=0), points.max(axis=0)]
    return MM_PER_M * np.stack([np.min(boxes, axis=0), np.max(boxes, axis=0)])
