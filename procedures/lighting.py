"""A scene's lamps, and what a machine-vision rig does to its surroundings and its exposure."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.colour import Rgb, as_rgb, luminance
from ..core.errors import InputError
from ..core.geometry.transforms import MM_PER_M, Array, apply, inverse, pose, unit
from ..core.parts import Placed
from ..core.plan import Backdrop, Glow, Lamp, Panorama, Room, ScenePlan
from ..core.seeds import by_weight
from ..labels.bodies import Bodies
from ..labels.sight import first_obstacle
from ..recipe.realism import RIGS, VISION_RIGS, LightSettings
from .appearance import vision_lights
from .appearance.backdrops import room_half_width
from .appearance.lamps import random_lamps, random_white
from .appearance.vision_lights import Mount, led_colour
from .context import Context, Layout, reach_of
from .station.setup import Station

_USUAL = LightSettings()
_STATION = {"rigs": {"ceiling": 1.0}, "strength": (1.5, 1.5), "temperature_k": (6000.0, 6000.0), "tint": 0.0}
# A meter would make the backlight grey or burn it out, and lift a dark field to grey.
_GAINS = {"backlight": 0.85, "dark_field": 0.6}
_LOOKING_DOWN = np.sin(np.radians(30))
_UP = np.array([0.0, 0, 1])


def lit(context: Context, layout: Layout, plan: ScenePlan, variant: int) -> ScenePlan:
    settings = _settings(context)
    if not settings.enabled:
        return plan
    rig = None
    if context.station or settings.rigs.keys() & VISION_RIGS:
        rig = by_weight(context.stream("rig", variant), settings.rigs)
        plan = replace(plan, steady=plan.steady and len(settings.rigs) == 1)
    if rig in VISION_RIGS:
        return _under_vision_rig(context, layout, plan, rig, variant)
    lamps = _ordinary_lamps(context, layout, replace(settings, rigs={rig: 1.0}) if rig else settings, variant)
    return replace(plan, lamps=(*lamps, *_added_bars(context, settings)))


def check_bars(settings: LightSettings, station: Station) -> None:
    for bar in settings.bars if settings.enabled else ():
        position_m, (low_m, high_m) = np.divide(bar["position_mm"], MM_PER_M), station.box_m
        is_among_parts = (position_m >= low_m).all() and (position_m <= high_m).all()
        if is_among_parts or position_m[2] < station.floor_m:
            raise InputError(
                f"light.bars: the bar at {list(bar['position_mm'])} mm is "
                f"{'among the parts' if is_among_parts else 'beneath the floor'}. "
                f"The parts are around {np.round(station.centre_m * MM_PER_M, 1).tolist()} mm, and z is up."
            )


def _settings(context: Context) -> LightSettings:
    settings = context.recipe.light
    if settings.bars and settings.rigs == RIGS:
        settings = replace(settings, rigs={"bar": 1.0})
    left_alone = {key: value for key, value in _STATION.items() if getattr(settings, key) == getattr(_USUAL, key)}
    return replace(settings, **left_alone) if context.station else settings  # type: ignore[arg-type]


def _ordinary_lamps(context: Context, layout: Layout, settings: LightSettings, variant: int) -> Sequence[Lamp]:
    rng = context.steady_stream("lamp", variant)
    if not (station := context.station):
        half_width_m = room_half_width(context.recipe.camera, layout) if context.procedure.in_room else None
        return random_lamps(rng, settings, reach_of(layout.bodies), half_width_m)
    return [lamp.moved(station.centre_m) for lamp in random_lamps(rng, settings, _mount(context, layout).radius, None)]


def _added_bars(context: Context, settings: LightSettings) -> list[Lamp]:
    if "bar" in settings.rigs:
        return []
    return vision_lights.stated_bars(settings, _centre_m(context), led_colour(settings.colour or "white"))


def _under_vision_rig(context: Context, layout: Layout, plan: ScenePlan, rig: str, variant: int) -> ScenePlan:
    settings, camera, mount = _settings(context), context.recipe.camera, _mount(context, layout)
    colour, telecentric = led_colour(settings.colour or "white"), camera.projection == "telecentric"
    if not settings.colour and context.recipe.light.temperature_k != _USUAL.temperature_k:
        white = random_white(context.steady_stream("lamp", variant), settings)
        colour = as_rgb(white / white.max())
    backdrop = _darkened(plan.backdrop, settings.ambient)
    match rig:
        case "backlight":
            glow = vision_lights.backlight(colour, settings.ambient, telecentric)
            lamps, backdrop = _panel(context, layout, plan, glow), Room((), glow)
        case "dark_field":
            lamps = vision_lights.dark_field(mount, colour, settings.dark_field_deg)
        case "dome":
            lamps = vision_lights.dome(mount if context.station else replace(mount, radius=100 * mount.radius), colour)
        case "coaxial":
            lamps = vision_lights.coaxial(colour, _field(context), telecentric)
        case _:
            lamps = vision_lights.stated_bars(settings, _centre_m(context), colour)
            lamps = lamps or vision_lights.two_bars(mount, colour)
    gain = _GAINS[rig] / _response(context, colour) if rig in _GAINS and isinstance(backdrop, Room | Panorama) else None
    lamps += _added_bars(context, settings)
    return replace(
        plan, lamps=tuple(lamps), backdrop=backdrop, gain=gain, catches_shadows=plan.catches_shadows and not gain
    )


def _response(context: Context, colour: Rgb) -> float:
    return float(luminance(np.array(colour))) if context.recipe.sensor.channels == "mono" else 1.0


def _darkened(backdrop: Backdrop, ambient: float) -> Backdrop:
    """A room loses its walls, which would stand between the rig and the parts."""
    if isinstance(backdrop, Panorama):
        return replace(backdrop, tint=(ambient,) * 3, indoors=True)
    if isinstance(backdrop, Room):
        return Room(backdrop.surfaces[:1], (ambient,) * 3)
    return backdrop


def _field(context: Context) -> float:
    """The picture's longer side over its distance."""
    pinhole = context.recipe.camera.pinhole
    return max(pinhole.width / pinhole.fx, pinhole.height / pinhole.fy)


def _centre_m(context: Context) -> Array:
    return context.station.centre_m if context.station else np.zeros(3)


def _mount(context: Context, layout: Layout) -> Mount:
    """Far enough to light all that is seen evenly. It stands on the floor if the camera looks down on one."""
    stated_m = (context.recipe.light.distance_mm or 0) / MM_PER_M
    if not (station := context.station):
        if not (layout.resting or context.procedure.has_floor or stated_m):
            return Mount.facing_camera(3 * max(_field(context), 1))
        return Mount(np.eye(4), stated_m or 4 * reach_of(layout.bodies))
    world_from_camera = inverse(station.camera_from_world)
    right, _, forward = world_from_camera[:3, :3].T
    up = _UP if -forward[2] > _LOOKING_DOWN else -forward
    across = unit(np.cross(up, right))
    distance_m = float(np.linalg.norm(world_from_camera[:3, 3] - station.centre_m))
    radius_m = stated_m or max(distance_m * max(1, 1.5 * _field(context)), 3 * station.reach_m)
    return Mount(pose(np.column_stack([np.cross(across, up), across, up]), station.centre_m), radius_m)


def _panel(context: Context, layout: Layout, plan: ScenePlan, glow: Glow) -> list[Lamp]:
    """Where scenery or a bin stands behind most of the parts, the backlight lies on it."""
    if station := context.station:
        behind, mount = station.scenery, _mount(context, layout)
        points_m = _points_on(station.places) if station.places else _points_across(station.box_m)
    else:
        behind, mount = tuple(layout.bodies[index] for index in layout.fixed_materials), Mount(np.eye(4), 1)
        points_m = _points_on(layout.bodies)
    if not behind:
        return []
    up, size_m = mount.world_from_rig[:3, 2], reach_of(behind)
    points_m = points_m + 1e-4 * size_m * up  # those that rest on it would start within it
    hits_m = first_obstacle(Bodies(behind), range(len(behind)), points_m, np.broadcast_to(-up, points_m.shape))
    level_m = np.quantile((points_m - mount.centre) @ up - hits_m, 0.5, method="lower")
    if np.isinf(level_m):
        return []
    position_m = mount.centre + (level_m + 2e-5 * size_m) * up
    return [Lamp("panel", glow.colour, 1, position_m, position_m + up, 4 * size_m, glow=glow)]


def _points_on(bodies: Sequence[Placed]) -> Array:
    targets = [body for body in bodies if body.part.is_target][:100]
    return np.concatenate([apply(body.world_from_model, body.part.surface_samples[0]) for body in targets])


def _points_across(box_m: Array) -> Array:
    fractions = np.stack(np.meshgrid(*[np.linspace(0.1, 0.9, 9)] * 3), axis=-1).reshape(-1, 3)
    return box_m[0] + fractions * np.ptp(box_m, axis=0)
