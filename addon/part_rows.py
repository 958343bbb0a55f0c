"""The list of parts: its classes, its search, and keeping it in step with the viewport's selection."""

import json
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import bpy

from .fields import FIELDS, by_code

_caches: dict[str, tuple[object, Any]] = {}


def _cached[Cached](settings: Any, name: str, key: object, make: Callable[[], Cached]) -> Cached:
    """The panel redraws many times a second, so it must not walk thousands of rows."""
    whole_key = settings.id_data.session_uid, settings.rows_version, key
    if _caches.get(name, (None,))[0] != whole_key:
        _caches[name] = whole_key, make()
    return _caches[name][1]


def clear(settings: Any) -> None:
    settings.rows.clear()
    settings.rows_version, settings.last_row = uuid.uuid4().hex, 0
    settings.class_names, settings.stated_classes, settings.notes = "[]", "", ""


def add(settings: Any, objects: Iterable[Any], extents_m: Any, **values: Any) -> None:
    from ..core.source import size_text

    row = settings.rows.add()
    row.size = size_text(extents_m).replace("x", "\N{MULTIPLICATION SIGN}")
    for name, value in values.items():
        setattr(row, name, value)
    for item in objects:
        row.members.add().object = item


def class_names(settings: Any) -> list[str]:
    return json.loads(settings.class_names)


def selectors(settings: Any) -> dict[str, list[str]]:
    chosen: dict[str, list[str]] = {name: [] for name in class_names(settings)}
    for row in settings.rows:
        if name := row.category.strip():
            chosen.setdefault(name, []).append(row.selector)
    return {name: texts for name, texts in chosen.items() if texts}


def assign(settings: Any, categories: Mapping[int, str], order: Iterable[str] = ()) -> None:
    """Set the classes of many rows at once."""
    with by_code():
        for index, row in enumerate(settings.rows):
            if index in categories:
                row.category = categories[index]
    if order := list(order):
        settings.class_names = json.dumps(order)
    classes_edited(settings)


def classes_edited(settings: Any) -> None:
    """Classes keep the order in which they were first given, and so their ids."""
    from .objects import is_flat

    names = list(selectors(settings))
    bulky = set()
    for row in settings.rows:
        if (name := row.category.strip()) and name not in bulky:
            if row.flat < 0:
                row.flat = any(is_flat(member.object) for member in row.members[:1] if member.object)
            if not row.flat:
                bulky.add(name)
    settings.class_names, settings.stated_classes = json.dumps(names), ""
    settings.flat_classes = len(names) - len(bulky)
    FIELDS["procedures"].show_preset(settings)


def matching(settings: Any, flag: int = 1) -> list[int]:
    """For each row, `flag` if the search finds it, else 0."""
    words = settings.search.casefold().split()
    names = _cached(settings, "names", None, lambda: [row.name.casefold() for row in settings.rows])
    return _cached(
        settings, "matching", (words, flag), lambda: [flag * all(w in name for w in words) for name in names]
    )


def row_by_object(settings: Any) -> dict[int, int]:
    def make() -> dict[int, int]:
        return {m.object.session_uid: index for index, row in enumerate(settings.rows) for m in row.members if m.object}

    return _cached(settings, "objects", None, make)


def active_index(settings: Any) -> int:
    active = getattr(bpy.context, "active_object", None)
    return row_by_object(settings).get(active.session_uid, settings.last_row) if active else settings.last_row


def activate(settings: Any, index: int) -> None:
    """Select every use of the row's part."""
    settings.last_row = index
    layer: Any = bpy.context.view_layer
    if bpy.context.mode != "OBJECT" or bpy.context.scene != settings.id_data or not 0 <= index < len(settings.rows):
        return
    for item in list(layer.objects.selected):
        item.select_set(False)
    present = set(layer.objects)
    chosen = [member.object for member in settings.rows[index].members if member.object in present]
    layer.objects.active = chosen[0] if chosen else None
    wanted = set(chosen)
    for item in present if settings.rows[index].kind == "assembly" else chosen:
        ancestor = item
        while ancestor and ancestor not in wanted:
            ancestor = ancestor.parent
        if ancestor:
            item.select_set(True)
