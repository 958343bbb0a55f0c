"""The Settings panel, with a closed sub-panel for each group of the declaration."""

from typing import Any

import bpy

from ..addon.fields import FIELDS
from ..addon.settings import settings_in
from ..addon.widgets import title
from .base import SidebarPanel

_IN_OTHER_PANELS = ("images", "procedures", "source")
_LABELS = {"": "Dataset", "parts": "Scenes", "assets": "Backdrops", "files": "Output"}
_MOVED = {"outputs": "files"}


class PARTSYNTH_PT_settings(SidebarPanel, bpy.types.Panel):
    bl_label = "Settings"
    topic = "recipes"
    bl_options = {"DEFAULT_CLOSED"}

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        row = layout.row(align=True)
        row.operator("partsynth.load_recipe", icon="FILE_FOLDER")
        row.operator("partsynth.save_recipe", icon="FILE_TICK")


class _Group(SidebarPanel):
    bl_parent_id = "PARTSYNTH_PT_settings"
    bl_options = {"DEFAULT_CLOSED"}
    group: str
    fields: list[Any]

    def draw_header(self, context: Any) -> None:
        if switch := FIELDS.get(f"{self.group}.enabled"):
            self.layout.prop(settings_in(context), switch.name, text="")

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        layout.use_property_split = True
        switch = FIELDS.get(f"{self.group}.enabled")
        layout.active = not switch or switch.read(settings)
        for field in self.fields:
            if field is not switch and not field.setting.advanced:
                field.draw(layout, settings)
        if advanced := [field for field in self.fields if field.setting.advanced]:
            header, body = layout.panel(f"partsynth_advanced_{self.group}", default_closed=True)
            header.label(text="Advanced")
            for field in advanced if body else ():
                field.draw(body, settings)


def _group_panels() -> list[type]:
    groups: dict[str, list[Any]] = {key.rpartition(".")[0]: [] for key in FIELDS}
    for key, field in FIELDS.items():
        if key not in _IN_OTHER_PANELS:
            groups[_MOVED.get(key, key.rpartition(".")[0])].append(field)
    return [
        type(
            f"PARTSYNTH_PT_group_{group or 'dataset'}",
            (_Group, bpy.types.Panel),
            {"bl_label": _LABELS.get(group, title(group)), "group": group, "fields": fields},
        )
        for group, fields in groups.items()
    ]


GROUP_PANELS = _group_panels()
