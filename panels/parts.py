"""The Parts panel: importing, and choosing classes."""

import re
from typing import Any

import bpy

from ..addon import part_rows
from .base import SidebarPanel, paragraph


def _brief(size: str) -> str:
    rounded = re.sub(r"\d[\d.e+-]*", lambda side: f"{float(f'{float(side[0]):.3g}'):g}", size)
    return rounded.replace(" ", "").removesuffix("mm")


class PARTSYNTH_UL_parts(bpy.types.UIList):
    def draw_item(self, context: Any, layout: Any, data: Any, item: Any, icon: Any, active: Any, name: Any) -> None:  # type: ignore[override]
        split = layout.split(factor=0.55, align=True)
        left = split.row(align=True)
        left.prop(item, "is_target", text="")
        count = f" ({item.instances})" if item.instances > 1 else ""
        icon = "OUTLINER_COLLECTION" if item.kind == "assembly" else "NONE"
        left.label(text=item.name + count, icon=icon, translate=False)
        right = split.row()
        right.alignment, right.active = "RIGHT", item.is_target
        right.label(text=_brief(item.size), translate=False)

    def draw_filter(self, context: Any, layout: Any) -> None:
        layout.prop(self, "use_filter_sort_reverse", text="Last First")

    def filter_items(self, context: Any, data: Any, property: str) -> Any:
        return part_rows.matching(data, self.bitflag_filter_item) if data.search else [], []


class PARTSYNTH_PT_parts(SidebarPanel, bpy.types.Panel):
    bl_label = "Parts"
    topic = "parts"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        row = layout.row(align=True)
        row.scale_y = 1.0 if settings.rows else 1.5
        row.operator("partsynth.import_parts", text="Import", icon="IMPORT")
        row.operator("partsynth.use_selected", icon="RESTRICT_SELECT_OFF")
        if not settings.rows:
            paragraph(layout, context, "Import CAD files, meshes or a folder, or drop a CAD file on the viewport.")
            return
        row = layout.row(align=True)
        row.prop(settings, "search", text="", icon="VIEWZOOM")
        row.operator("partsynth.load_categories", text="", icon="FILE_FOLDER")
        row.operator("partsynth.save_categories", text="", icon="FILE_TICK")
        layout.template_list("PARTSYNTH_UL_parts", "", settings, "rows", settings, "active_row", rows=6)
        if 0 <= (index := settings.active_row) < len(settings.rows):
            active = settings.rows[index]
            layout.label(text=f"{active.name}: {active.size}", translate=False)
            layout.prop(active, "category", placeholder="None: a distractor")
        self._many_at_once(layout, settings)
        names = part_rows.class_names(settings)
        summary = f"{len(names)} class{'es' * (len(names) > 1)}: {', '.join(names[:20])}"
        text, icon = (summary, "CHECKMARK") if names else ("Tick the parts to label.", "INFO")
        paragraph(layout, context, text, icon, 3)
        if settings.notes:
            paragraph(layout.box(), context, settings.notes, "INFO", 6)

    def _many_at_once(self, layout: Any, settings: Any) -> None:
        header, body = layout.panel("partsynth_many", default_closed=True)
        header.label(text="Many at Once")
        if body:
            body.prop(settings, "class_name", placeholder="Each part's name")
            for rows, label in (("SELECTED", "To Selected"), ("LISTED", "To Listed")):
                row = body.row(align=True)
                row.operator("partsynth.assign_class", text=f"Assign {label}").rows = rows
                clear = row.operator("partsynth.assign_class", text="", icon="X")
                clear.rows, clear.clear = rows, True
