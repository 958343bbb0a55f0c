"""The PartSynth tab of the 3D view."""

from typing import Any

import bpy


class PARTSYNTH_PT_sidebar(bpy.types.Panel):
    bl_label = bl_category = "PartSynth"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator("partsynth.generate", icon="RENDER_ANIMATION")
