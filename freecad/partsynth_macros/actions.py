"""What the two macros do."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import FreeCAD

from .document import Component, Product, Tree, merged, rigid_part, rounded
from .portable.errors import RefusalError
from .portable.lists import read_category_list, write_part_list
from .portable.names import folded, suggestion
from .portable.part_folder import PartFolder
from .triangles import ply_bytes


def run(action: Callable[[Tree, Path], str]) -> None:
    """Works in the document's folder, or in PARTSYNTH_FOLDER. Without a window, a failure ends with status 2."""
    try:
        if not (document := FreeCAD.ActiveDocument):
            raise RefusalError("Open the assembly first.")
        named = os.environ.get("PARTSYNTH_FOLDER") or (document.FileName and os.path.dirname(document.FileName))
        if not named and FreeCAD.GuiUp:
            raise RefusalError("Save the document first: the lists and meshes go into its folder.")
        tree = Tree(document)
        if not tree.roots:
            raise RefusalError(f"'{document.Label}' shows no part with a surface.")
        message, failed = action(tree, Path(named).absolute()), False
        message += f"\nHidden, and so left out: {', '.join(dict.fromkeys(tree.hidden))}" if tree.hidden else ""
    except (RefusalError, OSError) as error:
        message, failed = str(error), True
    print(f"PartSynth: {message}", flush=True)
    if FreeCAD.GuiUp:
        from PySide import QtCore, QtWidgets

        icon = QtWidgets.QMessageBox.Warning if failed else QtWidgets.QMessageBox.Information
        box = QtWidgets.QMessageBox(icon, "PartSynth", message)
        box.setTextFormat(QtCore.Qt.PlainText)
        box.exec()
    elif failed:
        os._exit(2)


def list_parts(tree: Tree, folder: Path) -> str:
    uses = Counter(component.product for component in tree.walk())
    first = {component.product: component for component in reversed(list(tree.walk()))}
    rows = [(first[p].path, p.name, "part" if p.triangles else "assembly", count, "") for p, count in uses.items()]
    write_part_list(folder / "PartList.csv", rows)
    return f"Wrote {folder / 'PartList.csv'}. Fill in its category column, and save it there as CategoryList.csv."


def export_parts(tree: Tree, folder: Path) -> str:
    selectors = read_category_list(folder / "CategoryList.csv")
    category_of = _categories(tree, selectors)
    shapes: dict[object, tuple[Component, Any, list[Any]]] = {}
    for component in _rigid_units(tree.roots, category_of):
        rigid = rigid_part(component.matrix)
        key = component.product, rounded(rigid.inverse() * component.matrix)
        rows = [rigid.A[start : start + 4] for start in (0, 4, 8)]
        shapes.setdefault(key, (component, rigid.inverse(), []))[2].append((component.path, rows))
    with PartFolder(folder, list(selectors)) as target:
        for component, local, instances in shapes.values():
            product = component.product
            target.add(product.name, category_of.get(product, ""), ply_bytes(merged(component, local)), instances, {})
    return f"Wrote {len(shapes)} meshes to Classes and Structure in {folder}. Give PartSynth that folder as its source."


def _categories(tree: Tree, selectors: dict[str, tuple[str, ...]]) -> dict[Product, str]:
    by_text: dict[str, set[Product]] = {}
    for component in tree.walk():
        for text in (component.path, component.product.name, component.item.Label):
            by_text.setdefault(folded(text), set()).add(component.product)
    category_of: dict[Product, str] = {}
    for name, text in ((name, text) for name, texts in selectors.items() for text in texts):
        if folded(text) not in by_text:
            raise RefusalError(f"The document shows no part '{text}'. {suggestion(text, by_text)}")
        for product in by_text[folded(text)]:
            if category_of.setdefault(product, name) != name:
                raise RefusalError(f"'{product.name}' is in both '{category_of[product]}' and '{name}'.")
    return category_of


def _rigid_units(components: Sequence[Component], category_of: dict[Product, str]) -> Iterator[Component]:
    for component in components:
        if component.children and component.product not in category_of:
            yield from _rigid_units(component.children, category_of)
            continue
        name = category_of.get(component.product, "")
        for inner in component.walk():
            if category_of.get(inner.product, name) != name:
                raise RefusalError(f"'{category_of[inner.product]}' overlaps '{name}': {inner.path} lies within it.")
        yield component
