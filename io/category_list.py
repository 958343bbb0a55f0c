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
    names.update(name for name, parts in source.stated_classes.items() if any(part.name != name for part in parts))
    selectors = {product: product.name if names[product.name] == 1 else use.path for product, use in first.items()}
    return {product: ListedProduct(use, uses[product], selectors[product]) for product, use in first.items()}


def read_category_list(path: Path) -> dict[str, tuple[str, ...]]:
    try:
        return lists.read_category_list(path)
    except RefusalError as error:
        raise InputError(str(error)) from None


def write_part_list(path: Path, source: Source) -> None:
    listed = listed_products(source).items()
    rows = [(entry.first.path, product.name, entry.first.kind, entry.instances, "") for product, entry in listed]
    try:
        lists.write_part_list(path, rows)
    except RefusalError as error:
        raise InputError(str(error)) from None
