"""Which instances share a finish: the parts of one batch differ only by a tolerance, and by their wear."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.colour import as_rgb, to_srgb
from ...core.parts import Part
from ...core.plan import UNMARKED, Instance, Material
from ...core.seeds import Random, stream
from ...recipe.realism import MaterialSettings
from ..context import Context
from .materials import painted_part

_USUAL = MaterialSettings()
_STATION = {"wear": (0.0, 0.1), "dirt": (0.0, 0.03), "ridges": 0.0, "two_tone": 0.0}
_PLAIN_SCENERY = {"family": "painted", "finish": "blasted", "colour": "#6a6c70"}
_CAD_GREY = 0.2  # the most between its channels: CAD programs draw a part without a material in a bluish grey


def batch_of(context: Context, instance: Instance) -> str:
    """The `instance`, the `scene` or the `dataset`."""
    batch = context.recipe.materials.batch
    if instance.scenery or (batch == "auto" and context.station):
        return "dataset"
    return batch if batch != "auto" else "scene" if instance.body.part.materials else "instance"


def finished(
    context: Context, variant: int, rng: Random, instance: Instance, guess: Mapping[str, Any] | None = None
) -> Instance:
    """`guess` stands in for a material that is not stated. Takes one number from `rng`, whatever the settings."""
    rng, settings, part = np.random.default_rng(rng.integers(2**63)), _settings(context), instance.body.part
    batch, name = batch_of(context, instance), context.inputs.library.class_names.get(part.category_id, part.name)
    if batch == "dataset" and context.station and not guess:
        guess = _in_a_station(settings, part, instance.scenery)
    choices = [stated.choice or guess for stated in part.materials] or [guess]
    alone = [painted_part(rng, settings, instance, choice) for choice in choices]
    materials = [one.material for one in alone]
    for index, choice in enumerate(choices if batch != "instance" and settings.enabled else ()):
        scene = context.scene if batch == "scene" else 0
        shared = stream(context.recipe.seed, scene, f"batch of {name}, {sorted((choice or {}).items())}", variant)
        material = painted_part(shared, settings, instance, choice, typical=batch == "dataset").material
        materials[index] = material if instance.scenery else _within(rng, material, settings.tolerance, choice or {})
    if instance.scenery and not part.materials:  # it fills the frame, and the plain shader is a fifth faster
        materials = [replace(materials[0], grain=(0, 0, 0), edge_m=0)]
    marks = UNMARKED if instance.scenery else alone[0].marks
    if batch != "instance" and not choices[0]:  # its own rust would not go with the batch's material
        marks = marks._replace(stained_fraction=min(marks.stained_fraction, settings.dirt[1]))
    return replace(instance, material=materials[0], other_materials=tuple(materials[1:]), marks=marks)


def _settings(context: Context) -> MaterialSettings:
    settings = context.recipe.materials
    usual = _STATION if context.station else {"ridges": 0.0} if settings.threads else {}
    left_alone: dict[str, Any] = {k: value for k, value in usual.items() if getattr(settings, k) == getattr(_USUAL, k)}
    return replace(settings, **left_alone)


def _in_a_station(settings: MaterialSettings, part: Part, is_scenery: bool) -> Mapping[str, Any] | None:
    """One draw from all the families would make a whole dataset of pink rubber."""
    colours = part.mesh.colours
    if (part.mesh.has_source_look and settings.keep_own_look) or not (
        is_scenery or settings.families == _USUAL.families
    ):
        return None
    if colours is not None and (is_scenery or np.ptp(to_srgb(colours)) > _CAD_GREY):
        return {"family": "own"}
    return _PLAIN_SCENERY if is_scenery else {"family": "steel"}


def _within(rng: Random, material: Material, tolerance: float, choice: Mapping[str, Any]) -> Material:
    """Each part has its own piece of the grain, but every board has the same tracks. A stated colour holds."""
    brightness, roughness = 1 + tolerance * rng.uniform(-1, 1, 2)
    return replace(
        material,
        colour=material.colour
        if "colour" in choice
        else as_rgb(np.minimum(np.multiply(material.colour, brightness), 1)),
        roughness=material.roughness * roughness,
        offset=material.offset if material.style == "circuit" else as_rgb(rng.random(3)),
    )
