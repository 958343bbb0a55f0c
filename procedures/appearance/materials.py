"""What the parts are made of: families of materials, their colours, and their wear."""

import colorsys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.colour import Rgb, as_hex, as_rgb, from_hex, to_linear
from ...core.geometry.transforms import Array
from ...core.parts import Part
from ...core.plan import PLAIN, Details, Instance, Marks, Material, Style
from ...core.seeds import Random, by_weight, leaning_low, log_uniform
from ...recipe.kinds import Range
from ...recipe.realism import MaterialSettings
from .noise import common_hue

_DARKEST_METAL = 0.3  # as a fraction of the brightness range: real metals reflect much, and dark ones render black
_STEEL, _ALUMINIUM, _IRON, _ZINC = (0.58, 0.58, 0.59), (0.84, 0.85, 0.86), (0.3, 0.29, 0.28), (0.66, 0.7, 0.73)
_BRASS, _YELLOW_ZINC = (0.85, 0.66, 0.3), (0.75, 0.65, 0.36)
_RUST, _DIRTS = (0.15, 0.045, 0.012), ((0.05, 0.04, 0.03), (0.14, 0.11, 0.08), (0.2, 0.18, 0.15))
_OXIDES = (0.07, 0.07, 0.075), (0.12, 0.115, 0.11), (0.2, 0.19, 0.18)
_NEUTRALS = ((0.015, 0.05), (0.015, 0.05), (0.08, 0.4), (0.55, 0.85))  # black, grey and white
_GREY_SPREAD = 0.15  # between the channels, in sRGB
_GREY = (0.25, 0.255, 0.26)
_CIRCUIT_TILE_M = 0.064
_DARKEST_CLEAR = 0.4  # parts must show through it, for they are labelled
_TILE_M, _EDGE_M = (0.02, 0.5), (0.00005, 0.002)


@dataclass(frozen=True)
class Family:
    """Without `colours` it comes in any colour. `grain` is grit, streaks and crystals."""

    roughness: Range
    metalness: float
    grain: Rgb
    colours: tuple[Rgb, ...] = ()
    rusted_fraction: Range = (0, 0)
    style: Style | None = None


FAMILIES = {
    "machined": Family((0.22, 0.38), 1, (0, 0.15, 0), (*[_STEEL, _ALUMINIUM] * 4, _BRASS)),
    "brushed": Family((0.3, 0.45), 1, (0, 0.5, 0), (_STEEL, _ALUMINIUM)),
    "cast": Family((0.5, 0.7), 0.85, (0.7, 0, 0), (_IRON, _STEEL, _ZINC)),
    "galvanised": Family((0.32, 0.5), 1, (0.05, 0, 0.4), (*[_ZINC] * 6, _YELLOW_ZINC)),
    "anodised": Family((0.35, 0.5), 0.9, (0.06, 0.08, 0)),
    "painted": Family((0.25, 0.6), 0, (0.08, 0, 0)),
    "rusty": Family((0.4, 0.6), 1, (0.4, 0, 0), (_IRON, _STEEL), (0.4, 1.0)),
    "plastic": Family((0.2, 0.55), 0, (0.04, 0, 0)),
    "rubber": Family((0.6, 0.9), 0, (0.15, 0, 0), ((0.025, 0.025, 0.025), (0.05, 0.05, 0.055), (0.25, 0.05, 0.03))),
    "polished": Family((0.1, 0.25), 1, (0, 0.06, 0), (_STEEL, _ZINC, _ALUMINIUM)),
    "blasted": Family((0.42, 0.62), 0.8, (0.08, 0, 0), (_STEEL, _ALUMINIUM, _ALUMINIUM)),
    "black_oxide": Family((0.28, 0.55), 0.9, (0.1, 0.08, 0), _OXIDES),
    "steel": Family((0.28, 0.4), 1, (0.06, 0.12, 0), ((0.5, 0.5, 0.51),)),
    "stainless": Family((0.22, 0.34), 1, (0.02, 0.1, 0), ((0.62, 0.615, 0.6),)),
    "aluminium": Family((0.3, 0.42), 1, (0.04, 0.12, 0), (_ALUMINIUM,)),
    "brass": Family((0.24, 0.36), 1, (0.03, 0.1, 0), (_BRASS,)),
    "copper": Family((0.24, 0.38), 1, (0.03, 0.08, 0), ((0.88, 0.48, 0.31),)),
    "bronze": Family((0.32, 0.46), 1, (0.1, 0.08, 0), ((0.6, 0.39, 0.19),)),
    "cast_iron": Family((0.55, 0.7), 0.85, (0.7, 0, 0), ((0.22, 0.215, 0.21),)),
    "titanium": Family((0.32, 0.45), 1, (0.06, 0.08, 0), ((0.46, 0.44, 0.42),)),
    "zinc_plated": Family((0.2, 0.32), 1, (0.06, 0.02, 0), ((0.68, 0.71, 0.76),)),
    "yellow_zinc": Family((0.22, 0.34), 1, (0.08, 0.02, 0), (_YELLOW_ZINC,)),
    "nickel": Family((0.12, 0.24), 1, (0.02, 0.03, 0), ((0.66, 0.63, 0.57),)),
    "chrome": Family((0.05, 0.12), 1, (0, 0.01, 0), ((0.62, 0.63, 0.64),)),
    "gold": Family((0.15, 0.28), 1, (0.02, 0.02, 0), ((0.95, 0.73, 0.32),)),
    "pcb": Family((0.25, 0.35), 0, (0, 0, 0), ((0.008, 0.11, 0.035),), style="circuit"),
    "glass": Family((0.02, 0.05), 0, (0, 0, 0), ((0.95, 0.98, 0.965),), style="clear"),
    "clear_plastic": Family((0.1, 0.16), 0, (0, 0, 0), ((0.95, 0.96, 0.97),), style="clear"),
}


def painted_part(
    rng: Random,
    settings: MaterialSettings,
    instance: Instance,
    choice: Mapping[str, Any] | None = None,
    typical: bool = False,
) -> Instance:
    """`choice` is as the recipe states a material. A `typical` one is in the middle of what that can look like."""
    choice = (choice if settings.enabled else None) or {}
    part = instance.body.part
    has_colours = part.mesh.colours is not None or bool(part.mesh.submeshes)
    wants_source = choice.get("family") == "own"
    if part.mesh.has_source_look and (wants_source or (settings.keep_own_look and not choice)):
        # A scan's colours are those of a lit surface with its wear and sheen, and not of a mirror.
        glossed = replace(PLAIN, roughness=rng.uniform(0.25, 0.8), specular=rng.uniform(*settings.specular) / 2)
        return replace(instance, material=replace(glossed if settings.enabled else PLAIN, source_colours=True))
    if not settings.enabled:
        return instance
    source_colours = has_colours and (wants_source or (not choice and rng.random() < settings.own_colour_share))
    name = by_weight(rng, settings.families)
    if choice:  # a colour that is stated must show as it is, which it would not on a mirror or under rust
        name = choice["family"] if "family" in choice and not wants_source else str(rng.choice(["painted", "plastic"]))
    family = FAMILIES.get(name) or Family(
        settings.roughness, _within(settings.metalness, rng.beta(0.25, 0.3)), (0, 0, 0)
    )
    family = stated_family(family, choice) if choice else family
    draw = (lambda low, high: (low + high) / 2) if typical else rng.uniform
    rusted = draw(*family.rusted_fraction)
    given = choice.get("colour")
    colour = typical_colour(family, given) if typical and choice else _colour(rng, settings, family, given)
    roughness, specular = draw(*family.roughness), draw(*settings.specular)
    grain = as_rgb(np.multiply(family.grain, draw(0.6, 1.3)))
    stain = _RUST if rusted else _DIRTS[rng.integers(len(_DIRTS))]
    marks = Marks(stain, rusted or leaning_low(rng, settings.dirt), leaning_low(rng, settings.wear))
    edge_m = float(np.clip(part.size_m * log_uniform(rng, 0.004, 0.012), *_EDGE_M)) * settings.soft_edges
    # Within what such surfaces really have, the pattern follows the part's size, so that pictures resolve it.
    pattern = float(np.clip(part.size_m * log_uniform(rng, 1.5, 3), *_TILE_M)), as_rgb(rng.random(3))
    material = Material(colour, roughness, specular, family.metalness, bool(source_colours), grain, edge_m, *pattern)
    if family.style == "circuit":
        material = replace(material, style="circuit", tile_m=_CIRCUIT_TILE_M, offset=(0, 0, 0))
    elif family.style:
        colour = as_rgb(np.minimum(np.add(colour, 0.01) * max(1, _DARKEST_CLEAR / (max(colour) + 0.01)), 1))
        material = replace(material, colour=colour, style=family.style)
    elif not source_colours:
        material = replace(material, details=_details(rng, part, settings.ridges, settings.two_tone * (not choice)))
    return replace(instance, material=material, marks=marks)


def stated_family(family: Family, choice: Mapping[str, Any]) -> Family:
    """With its finish. One who states `machined` or `galvanised` means a grey metal, and would name any other."""
    colours = tuple(colour for colour in family.colours if colour not in (_BRASS, _YELLOW_ZINC))
    finish, style = (
        FAMILIES.get(choice.get("finish", ""), family),
        "refracting" if choice.get("refract") else family.style,
    )
    if family.style and choice.get("finish") == "polished":  # as it is already
        finish = family
    return replace(
        family, colours=colours or family.colours, roughness=finish.roughness, grain=finish.grain, style=style
    )


def typical_colour(family: Family, given: str | None) -> Rgb:
    if given:
        return as_rgb(to_linear(from_hex(given)))
    return family.colours[0] if family.colours else _ALUMINIUM if family.metalness > 0.5 else _GREY


def varied(rng: Random, colour: Array, variation: float) -> Array:
    """The greyer it is, the more its channels change together: grey metal shows the least tint."""
    changes, saturation = rng.uniform(-1, 1, 3), np.ptp(colour) / max(colour.max(), 1e-9)
    return colour * (1 + variation * (changes[1] + saturation * (changes - changes[1])))


def _details(rng: Random, part: Part, ridged_fraction: float, two_tone_fraction: float) -> Details | None:
    """About the axis of the part's box around which it is most nearly square."""
    is_ridged, is_two_tone = rng.random(2) < (ridged_fraction, two_tone_fraction)
    if not (is_ridged or is_two_tone):
        return None
    box, halves = part.tight_box
    logs = np.log(halves + 0.01 * part.size_m)
    axis = int(np.argmin(np.abs(np.roll(logs, 1) - np.roll(logs, 2))))
    half_m, radius_m = halves[axis], np.delete(halves, axis).max()
    radial = bool(half_m < radius_m and rng.random() < 0.7)  # as the seal of a bearing

    def span_along() -> tuple[float, float]:
        start, end = np.sort(rng.choice([-1, 1]) * half_m * np.array([rng.uniform(-0.8, 0.6), rng.uniform(0.7, 1.6)]))
        return float(start), float(end)

    zone_m = (radius_m * rng.uniform(0.3, 0.7), radius_m * rng.uniform(0.75, 0.95)) if radial else span_along()
    metalness = float(rng.random() < 0.4)
    return Details(
        as_rgb(box[:3, axis]),
        as_rgb(box[:3, 3]),
        part.size_m * log_uniform(rng, 0.015, 0.05),
        rng.uniform(0.3, 1) * float(is_ridged),
        span_along(),
        zone_m if is_two_tone else (part.size_m * 2, part.size_m * 2),
        radial,
        _STEEL if metalness else _neutral(rng),
        metalness,
    )


def _neutral(rng: Random) -> Rgb:
    return as_rgb(log_uniform(rng, *_NEUTRALS[rng.integers(len(_NEUTRALS))]) * np.array(random_tint(rng, 0.08)))


def choice_for_colour(rng: Random, seen: str) -> dict[str, Any]:
    """A material that could look so in a photograph. A grey may be metal, which reflects more than it shows."""
    srgb = from_hex(seen) * rng.uniform(0.85, 1.2)
    if np.ptp(srgb) > _GREY_SPREAD or rng.random() < 0.3:
        return {"colour": as_hex(255 * srgb.clip(0, 0.95))}
    family = "black_oxide" if srgb.mean() < 0.25 else str(rng.choice(["machined", "polished", "blasted", "galvanised"]))
    return {"family": family, "colour": as_hex(255 * (0.15 + 0.6 * (srgb + srgb.mean())).clip(0, 0.95))}


def random_tint(rng: Random, strength: float) -> Rgb:
    """A light's colour, mostly between warm and cold, with a mean of 1."""
    warmth, green = strength * rng.uniform(-1, 1), strength * rng.uniform(-0.3, 0.3)
    channels = 2.0 ** np.array([warmth, green, -warmth])
    return as_rgb(channels / channels.mean())


def _colour(rng: Random, settings: MaterialSettings, family: Family, given: str | None) -> Rgb:
    if given:
        return as_rgb(to_linear(np.clip(varied(rng, from_hex(given), settings.colour_variation), 0, 1)))
    if family.colours:
        return as_rgb(np.multiply(family.colours[rng.integers(len(family.colours))], rng.uniform(0.75, 1.05)))
    least = _DARKEST_METAL * family.metalness
    if rng.random() < settings.neutral and not settings.saturation[0]:
        return as_rgb(np.clip(_neutral(rng), *settings.brightness))
    brightness = _within(settings.brightness, least + (1 - least) * rng.random())
    saturation = _within(settings.saturation, rng.beta(1.6, 0.5 + family.metalness))
    return colorsys.hsv_to_rgb(common_hue(rng) if rng.random() < 0.8 else rng.random(), saturation, brightness)


def _within(span: Range, fraction: float) -> float:
    return span[0] + fraction * (span[1] - span[0])
