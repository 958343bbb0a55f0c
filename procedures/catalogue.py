"""The procedures, and the way from one of them to a scene's plan and views."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..core.plan import Assets, ScenePlan
from ..core.task import SceneTask
from ..recipe.settings import STATION_RANDOM
from .appearance.backdrops import backdrop_files
from .context import Context, Drop, Inputs, LoadEnvironment, Procedure, Settle
from .geometry import draw_geometry
from .painting import draw_appearance
from .placement.assembly import rebuild_assembly
from .placement.bench import lay_parts
from .placement.dropping import drop_parts
from .placement.floating import float_parts
from .placement.piles import fill_bin, fill_environment
from .station.feeds import feed_station
from .views import labelled_views

_BENCH = Procedure(
    "bench",
    lay_parts,
    "bench",
    elevation_deg=(18, 90),
    fullness=(0.1, 0.5, 0.7, 0.85, 1),
    crowding=(0, 0.04, 0.2, 0.55, 1),
    closeness=(0, 0.27, 0.4, 0.46, 0.5, 0.53, 0.56, 0.59, 0.63, 0.7),
)
BUILT_IN = (
    Procedure("room_drop", drop_parts, "textures", elevation_deg=(12, 88)),
    Procedure("room_float", float_parts, "textures", elevation_deg=(12, 88)),
    Procedure("hdri_drop", drop_parts, "hdris", elevation_deg=(12, 88)),
    Procedure("hdri_float", float_parts, "hdris", elevation_deg=(-30, 70)),
    Procedure("assembly", rebuild_assembly, "hdris", elevation_deg=(-90, 90), one_material_per_part=True),
    Procedure("bin", fill_bin, "textures", elevation_deg=(58, 90)),
    Procedure("photo", drop_parts, "photos", elevation_deg=(30, 90)),
    Procedure("environment", fill_environment, "environments", elevation_deg=(15, 88)),
    _BENCH,
    Procedure(
        "close_up",
        lay_parts,
        "bench",
        elevation_deg=(18, 90),
        fullness=(0, 0.25),
        crowding=(0, 0.12),
        closeness=(0.2, 0.62, 0.72, 0.82, 1),
    ),
    Procedure(
        "heap",
        drop_parts,
        "bench",
        elevation_deg=(18, 90),
        fullness=(0.5, 1),
        crowding=(0.4, 1),
        closeness=(0.35, 0.5, 0.56, 0.62, 0.75),
    ),
    Procedure("site", lay_parts, "bench", elevation_deg=(18, 90), fullness=(0, 0.7, 1), closeness=(0, 0.6, 1)),
    Procedure("station", feed_station, "station", elevation_deg=(90, 90), one_material_per_part=True),
    replace(_BENCH, name=STATION_RANDOM),
)


class PlannedScene:
    """Views are labelled as they are asked for, so only one set of labels is in memory."""

    def __init__(
        self,
        inputs: Inputs,
        task: SceneTask,
        drop: Drop,
        load_environment: LoadEnvironment,
        settle: Settle | None = None,
    ) -> None:
        context = Context(inputs, task.index, _procedure(inputs, task), drop, load_environment, settle)
        self.geometry = draw_geometry(context)
        self.views = labelled_views(self.geometry, task.image_ids)

    @cached_property
    def plan(self) -> ScenePlan:
        return draw_appearance(self.geometry)


def files_needed(inputs: Inputs, tasks: Iterable[SceneTask]) -> Assets:
    """The user's assets that these scenes will show."""
    needed: dict[str, dict[Any, None]] = {kind: {} for kind in vars(inputs.assets)}
    for task in tasks:
        for kind in _procedure(inputs, task).asset_kinds:
            if task.procedure == "station":
                needed[kind] |= dict.fromkeys(getattr(inputs.assets, kind)[:1])
            elif len(needed[kind]) < len(getattr(inputs.assets, kind)):
                needed[kind] |= dict.fromkeys(backdrop_files(inputs, task.index, kind))
    return Assets(**{kind: tuple(files) for kind, files in needed.items()})


def _procedure(inputs: Inputs, task: SceneTask) -> Procedure:
    return next(item for item in (*BUILT_IN, *inputs.custom_procedures) if item.name == task.procedure)
