"""The Generate panel: starting, progress and the result."""

import json
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy

from ..addon import activity
from ..addon.fields import FIELDS
from ..addon.recipes import what_is_missing
from .base import SidebarPanel, paragraph, picture


@lru_cache(maxsize=1)
def _is_complete(description: Path, changed_ns: int) -> bool:
    return json.loads(description.read_bytes())["complete"]


def _state_of(out: str) -> str:
    description = Path(out, "dataset.json")
    try:
        return "complete" if out and _is_complete(description, description.stat().st_mtime_ns) else "begun" * bool(out)
    except (OSError, ValueError, KeyError, TypeError):
        return "begun" * Path(out, ".partsynth").is_dir()  # Resume mends a damaged description


def _draw_estimate(layout: Any, context: Any) -> None:
    trial, row = activity.estimate.work, layout.row(align=True)
    row.operator("partsynth.estimate", text="Estimating..." if activity.estimate.running else "Estimate", icon="TIME")
    if activity.estimate.running:
        row.operator("partsynth.cancel")
    elif trial and trial.result:
        paragraph(layout, context, trial.result["text"], "INFO")


class PARTSYNTH_PT_generate(SidebarPanel, bpy.types.Panel):
    bl_label = "Generate"
    topic = "generate"

    def fill(self, layout: Any, context: Any, settings: Any) -> None:
        work, state = activity.dataset.work, _state_of(settings.last_output)
        column = layout.column()
        column.use_property_split, column.enabled = True, not activity.dataset.running
        FIELDS["images"].draw(column, settings)
        column.prop(settings, "output", placeholder="Beside the parts")
        row = layout.row(align=True)
        row.scale_y = 1.5
        if work and work.running:
            left = "" if work.seconds_left is None else f", {timedelta(seconds=round(work.seconds_left))} left"
            split = row.split(factor=0.74, align=True)
            text = f"{work.done} / {work.total}{left}" if work.total else "Starting..."
            text = f"Checking {work.checked} / {work.total}" if work.checked else text
            split.progress(factor=work.done / max(work.total, 1), text=text)
            split.operator("partsynth.cancel")
        else:
            start = row.row(align=True)
            start.enabled = not what_is_missing(settings)
            start.operator("partsynth.generate", icon="RENDER_ANIMATION")
            if state == "begun":
                row.operator("partsynth.resume", icon="PLAY")
            _draw_estimate(layout, context)
        if work and work.result:
            counts = work.result["counts"]
            instances = ", ".join(f"{name} {count}" for name, count in counts["instances"].items())
            paragraph(layout, context, f"Done: {counts['images']} images. Labels: {instances}", "CHECKMARK", 4)
        if state:
            row = layout.row(align=True)
            row.operator("wm.path_open", text="Open Folder", icon="FILE_FOLDER").filepath = settings.last_output
            if state == "complete" and (report := Path(settings.last_output, "report/index.html")).exists():
                row.operator("wm.path_open", text="Report", icon="URL").filepath = str(report)
        picture(layout, context, activity.dataset, "dataset")
        if work and work.device:
            paragraph(layout, context, "\n".join([work.device, *work.notes]), "INFO", 6)
