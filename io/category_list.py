"""A source's part list, and the category list that a user makes of it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import InputError
from ..core.portable import lists
from ..core.portable.errors import RefusalError
from ..core.source import Component, Product, Source


@dataclass(frozen=True)
class ListedProduct:
    """`selector` picks just this product in a recipe: its name if that is enough, else a path."""

    first: Component
    instances: int
    selector: str


def listed_products(source: Source) -> dict[Product, ListedProduct]:
    first: dict[Product, Component] = {}
    for component in source.walk():
        first.setdefault(component.product, component)
    uses, names = Counter(c.product for c in source.walk()), Counter(product.name for product in first)
    names.update(name for name, own in source.stated_classes.items() if any(other.name != name for other in own))
    return {
        product: ListedProduct(component, uses[product], product.name if names[product.name] == 1 else component.path)
        for product, component in first.items()
    }


def read_category_list(path: Path) -> dict[str, tuple[str, ...]]:
    try:
        return lists.read_category_list(path)
    except RefusalError as error:
        raise InputError(str(error)) from None


def write_part_list(path: Path, source: Source) -> None:
    listed = listed_products(source).values()
    try:
        lists.write_part_list(
            path, [(e.first.path, e.first.product.name, e.first.kind, e.instances, "") for e in listed]
        )
    except RefusalError as error:
        raise InputError(str(error)) from None
