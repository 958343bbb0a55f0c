"""The Procedures panel: the mix, what it comes to, and sample scenes."""

from collections import Counter
from functools import lru_cache
from typing import Any

import bpy

from ..addon import activity
from ..addon.fields import FIELDS
from ..addon.widgets import title
from ..procedures.schedule import scene_tasks
from .base import SidebarPanel, paragraph, picture

_MOST_SCENES_COUNTED = 2000


@lru_cache(maxsize=4)
def image_counts(weights: tuple[tuple[str, float], ...], images: int, views: int) -> dict[str, str]:
    """Exact while scheduling the scenes is quick enough for a slider; beyond that, right to within a scene."""
    if images > _MOST_SCENES_COUNTED * views:
        return {name: f"~{round(images * weight / sum(dict(weights).values()))}" for name, weight in weights}
    counts: Counter[str] = Counter()
    for task in scene_tasks(dict(weights), {"train": 1}, images, views) if weights else ():
        counts[task.procedure] += len(task.image_ids)
    return {name: str(count) for name, count in counts.items()}


class PARTSYNTH_PT_procedures(SidebarPanel, bpy.types.Panel):
    bl_label = "Procedures"
    topic = "samples"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        field = FIELDS["procedures"]
        layout.prop(settings, field.name)
        counts = image_counts(tuple(field.shown(settings).items()), settings.images, settings.views_per_scene)
        column = layout.column(align=True)
        heading = column.split(factor=0.6, align=True)
        heading.active = False
        heading.label(text="Weight")
        heading.label(text=" Images")
        for name in field.kind.options:
            weight = column.split(factor=0.6, align=True)
            weight.prop(settings, field.weight_name(name))
            images = weight.split(factor=0.48, align=True)
            images.label(text=f" {counts.get(name, 0)}")
            images.operator("partsynth.build_scene", text="Build").procedure = name
        if activity.sample.running:
            layout.label(text="Building the scene...", icon="SORTTIME")
        if (built := context.scene.partsynth).home:
            self._built_scene(layout.box(), context, built)

    def _built_scene(self, layout: Any, context: Any, built: Any) -> None:
        paragraph(layout, context, title(context.scene.name.partition(": ")[2]), "SCENE_DATA")
        row = layout.row(align=True)
        row.operator("partsynth.close_scene")
        for label, step in (("Next", 1), ("Preview", 0)):
            button = row.operator("partsynth.build_scene", text=label)
            button.procedure, button.turn, button.preview = built.built_procedure, built.built_turn + step, not step
        picture(layout, context, activity.sample, "sample")
