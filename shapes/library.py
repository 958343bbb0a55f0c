"""From a source and a recipe's classes to the part library."""

from collections.abc import Mapping

from ..core.classes import Selectors, build_library, chosen_products
from ..core.parts import Library
from ..core.source import Source
from .copies import find_copies


def library_for(
    source: Source,
    selectors: Selectors | None,
    class_ids: Mapping[str, int] | None = None,
    by_look: bool = True,
    merge_passive: bool = False,
) -> Library:
    chosen = chosen_products(source, selectors)
    products = [product for of_class in chosen.values() for product in of_class]
    copies = find_copies(source, products, by_look, merge_passive)
    return build_library(source, chosen, class_ids or {}, copies)
