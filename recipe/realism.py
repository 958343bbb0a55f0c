"""The settings that make images look like a real camera's. Each group can be switched off alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from .kinds import FRACTION, Choice, Choices, Counts, Flag, Location, Number, Range, Span, Weights
from .lights import Bars, LedColour
from .material_names import CLEAR
from .materials import MaterialByName, MaterialByPlace, OneMaterial, Threads
from .schema import setting
from .structured import Band, Bands

LAMPS = ("sun", "point", "plane")
RIGS = {"single": 4.0, "studio": 3.0, "ceiling": 2.0, "ring": 1.0}
VISION_RIGS = ("backlight", "dark_field", "dome", "coaxial", "bar")
FAMILIES = {
    "random": 2.0,
    "machined": 14.0,
    "brushed": 5.0,
    "cast": 4.0,
    "galvanised": 7.0,
    "anodised": 2.0,
    "painted": 6.0,
    "rusty": 1.0,
    "plastic": 31.0,
    "rubber": 2.0,
    "polished": 7.0,
    "blasted": 8.0,
    "black_oxide": 11.0,
}
SURFACES = {
    "white": 16.0,
    "grey": 20.0,
    "black": 7.0,
    "coloured": 6.0,
    "paper": 5.0,
    "wood": 8.0,
    "metal": 7.0,
    "belt": 4.0,
    "speckled": 7.0,
    "cloth": 5.0,
    "patterned": 10.0,
    "littered": 18.0,
}
SHINY_SURFACES = ("brushed", "polished", "glossy")
_MATERIAL = OneMaterial((*FAMILIES, "own"))
_SURFACE = OneMaterial((*list(FAMILIES)[1:], "paper", "wood", "belt", "speckled", "cloth"), refused=("pcb", *CLEAR))
_COUNT = Span(Number(0, 1000, whole=True))


@dataclass(frozen=True)
class BenchSettings:
    """The procedures `bench`, `close_up` and `heap`, in which parts of like size lie on a surface in a hall."""

    targets: Counts = setting(
        (1, 18), Span(Number(1, 1000, whole=True)), "Targets in a scene, as far as parts.instances_per_class allows."
    )
    gap: Range = setting((0.0, 0.5), Span(Number(0, 20)), "Least gap between parts, as a fraction of their size.")
    lamps: float = setting(0.6, FRACTION, "Fraction of the scenes with lamps, unless you change a setting of `light`.")
    surfaces: Mapping[str, float] = setting(
        SURFACES, Weights((*SURFACES, *SHINY_SURFACES)), "Weights of what the parts lie on.", advanced=True
    )


@dataclass(frozen=True)
class MaterialSettings:
    """What the parts are made of. What you do not state is chosen at random."""

    enabled: bool = setting(
        True, Flag(), "Randomise the materials. Off: plain grey, except for parts that keep their original materials."
    )
    by_class: Mapping[str, Mapping[str, Any]] = setting(
        {}, MaterialByName(_MATERIAL, "class"), "The material of a class, if you know it. `own` is its file's."
    )
    by_part: Mapping[str, Mapping[str, Any]] = setting(
        {},
        MaterialByName(_MATERIAL, "part name, path or glob"),
        "The material of a passive part, of scenery, or of a part within a class that is a sub-assembly.",
    )
    by_colour: Mapping[str, Mapping[str, Any]] = setting(
        {}, MaterialByName(_MATERIAL, "colour"), "The material of all bodies and faces that have a colour in CAD."
    )
    by_face: Mapping[str, tuple[Mapping[str, Any], ...]] = setting(
        {}, MaterialByPlace(_MATERIAL), "The material of the face or body nearest to a point in the part frame."
    )
    surface: Mapping[str, Any] | None = setting(
        None, _SURFACE, "What the parts lie on, like `brushed stainless`, wood or belt. Unset: chosen at random."
    )
    threads: Mapping[str, Mapping[str, Any]] = setting(
        {}, Threads(), "Cut threads into plain cylinders and holes. The labels and BOP's models have them too."
    )
    batch: str = setting(
        "auto",
        Choice(("auto", "instance", "scene", "dataset")),
        "What shares one finish. auto: a station's dataset, or a scene's parts of a stated material.",
    )
    tolerance: float = setting(0.03, Number(0, 0.5), "How much brightness and roughness vary within a batch, each way.")
    colour_variation: float = setting(0.04, FRACTION, "How much a stated colour may vary between batches.")
    wear: Range = setting((0.0, 0.45), Span(FRACTION), "Amount of chipped and polished edges, and of scuffs.")
    dirt: Range = setting((0.0, 0.2), Span(FRACTION), "Fraction of the surface that is stained.")
    neutral: float = setting(0.5, FRACTION, "Fraction of the plastic and painted parts that are black, grey or white.")
    ridges: float = setting(0.15, FRACTION, "Fraction of the parts with fine ridges, like threads that CAD leaves out.")
    two_tone: float = setting(0.15, FRACTION, "Fraction of the parts with a zone of another material.")
    soft_edges: bool = setting(True, Flag(), "Shade sharp edges as slightly rounded. The geometry stays as it is.")
    own_colour_share: float = setting(0.2, FRACTION, "How often a part with CAD colours is shown in them.")
    keep_own_look: bool = setting(
        True, Flag(), "Scans, textured meshes and Blender objects keep their original materials, unless in by_class."
    )
    families: Mapping[str, float] = setting(
        FAMILIES,
        Weights(tuple(FAMILIES)),
        "Weights of the materials for parts that are not in by_class.",
        advanced=True,
    )
    brightness: Range = setting(
        (0.02, 0.85), Span(FRACTION), "Reflectance of random colours. Metals use the upper part.", advanced=True
    )
    saturation: Range = setting(
        (0.0, 0.98), Span(FRACTION), "Saturation of random colours that are not neutral.", advanced=True
    )
    roughness: Range = setting(
        (0.15, 0.85), Span(FRACTION), "For the family `random`: 0 is a mirror and 1 is matt.", advanced=True
    )
    specular: Range = setting((0.2, 1.0), Span(FRACTION), "Strength of the highlights on non-metals.", advanced=True)
    metalness: Range = setting(
        (0.0, 1.0), Span(FRACTION), "For the family `random`: 0 is plastic and 1 is metal.", advanced=True
    )

    @property
    def has_clear(self) -> bool:
        stated = [*self.by_class.values(), *self.by_part.values(), *self.by_colour.values()]
        return any(choice.get("family") in CLEAR for choice in chain(stated, *self.by_face.values()))


@dataclass(frozen=True)
class LightSettings:
    """One lighting rig in each scene, added to the ambient light from the HDRI or the room's open top."""

    enabled: bool = setting(True, Flag(), "Add lamps. Off: only the surroundings give light.")
    rigs: Mapping[str, float] = setting(
        RIGS,
        Weights((*RIGS, *VISION_RIGS)),
        "Weights of the rigs: a random lamp; key, fill and back light; ceiling strips; a ring; machine-vision lights.",
    )
    colour: str | None = setting(None, LedColour(), "The colour of the LEDs. Unset: white, as temperature_k has it.")
    bars: tuple[Mapping[str, Any], ...] = setting(
        (), Bars(), "Bar lights at your places. They are the rig `bar`, or join the other rigs that you state."
    )
    ambient: float = setting(0.01, FRACTION, "Stray light under a machine-vision rig, as a fraction of the rig's.")
    distance_mm: float | None = setting(
        None,
        Number(1, 1e5, "mm"),
        "From the parts to a dome, a dark-field ring, or bars without places. Unset: from the size of the scene.",
        advanced=True,
        example=200.0,
    )
    dark_field_deg: float = setting(
        12.0, Number(3, 45, "degrees"), "How steeply a dark-field ring shines on the surface.", advanced=True
    )
    kinds: tuple[str, ...] = setting(LAMPS, Choices(LAMPS), "What the single lamp may be.")
    strength: Range = setting(
        (0.3, 3.0), Span(Number(0.01, 100)), "The rig's light on the parts, as a multiple of the ambient light."
    )
    temperature_k: Range = setting(
        (4800.0, 7500.0), Span(Number(1500, 20000, "K")), "Colour temperature. 6000 K looks white."
    )
    tint: float = setting(0.05, FRACTION, "How much each lamp's colour may differ from that temperature.")
    catch_shadows: bool = setting(False, Flag(), "In hdri_drop and photo, the invisible floor shows shadows. Slower.")


@dataclass(frozen=True)
class ClutterSettings:
    """Unlabelled distractors around the parts. They are added last, and move no part and no camera."""

    enabled: bool = setting(True, Flag(), "Add clutter.")
    shapes: Counts = setting((0, 22), _COUNT, "Random shapes in a scene, mostly machine-like.")
    look_alikes: Counts = setting((0, 2), _COUNT, "Distractors with a target's material and size, but not its shape.")
    hard_negatives: Counts = setting((0, 2), _COUNT, "Further copies of the passive parts that most resemble a target.")
    folder: Path | None = setting(None, Location(folder=True), "Your distractor meshes, such as tools and gloves.")
    from_folder: Counts = setting((1, 4), _COUNT, "Meshes from that folder in a scene.")
    empty_share: float = setting(0.02, Number(0, 0.9), "Fraction of the scenes that show no target.")


@dataclass(frozen=True)
class OcclusionSettings:
    """Chooses views and adds occluders until each target is as visible as you ask."""

    enabled: bool = setting(True, Flag(), "Control the targets' visibility. Off: occlusion is left to chance.")
    visible: tuple[Band, ...] = setting(
        ((0.85, 1.0, 14.0), (0.5, 0.85, 4.0), (0.15, 0.5, 2.0)),
        Bands(),
        "Ranges (bands) for the targets' visible fraction. Truncation lowers it too.",
    )
    truncated: float = setting(0.05, FRACTION, "Fraction of the views whose subject is cut by the image's edge.")
    most_cut: float = setting(
        0.85, FRACTION, "Floating targets are removed until few have more than this fraction outside the image."
    )
