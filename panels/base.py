"""What the sidebar's panels share."""

import textwrap
from typing import Any

from ..addon import activity
from ..addon.settings import settings_in


class SidebarPanel:
    bl_category = "PartSynth"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    layout: Any
    topic = ""  # it shows the errors of the operators with this topic

    def draw(self, context: Any) -> None:
        self.layout.use_property_decorate = False
        if message := activity.errors.get(self.topic):
            box = self.layout.box()
            paragraph(box, context, message, "ERROR", 16)
            box.operator("partsynth.dismiss")
        self.fill(self.layout, context, settings_in(context))

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        raise NotImplementedError


def paragraph(layout: Any, context: Any, text: str, icon: str = "NONE", most_lines: int = 12) -> None:
    """Blender's labels do not wrap."""
    letters = max(16, int((context.region.width / context.preferences.system.ui_scale - 85) / 5.9))
    lines = [line for part in text[:4000].splitlines() for line in textwrap.wrap(part, letters)]
    column = layout.column(align=True)
    column.scale_y = 0.8
    for index, line in enumerate(lines[:most_lines]):
        column.label(text=line, icon="BLANK1" if index and icon != "NONE" else icon, translate=False)


def picture(layout: Any, context: Any, slot: Any, slot_name: str) -> None:
    if slot.icon_id:
        width = context.region.width / context.preferences.system.ui_scale
        layout.template_icon(slot.icon_id, scale=min(14, (width - 50) / 20))
        layout.operator("partsynth.show_picture", icon="FULLSCREEN_ENTER").slot = slot_name
