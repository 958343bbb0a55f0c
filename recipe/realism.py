"""The settings that bring pictures close to a real camera's. Each group can be switched off alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .kinds import SHARE, Choices, Counts, Flag, Location, Number, Range, Span, Weights
from .schema import setting
from .structured import Band, Bands, MaterialByName

LAMPS = ("sun", "point", "plane")
RIGS = {"single": 4.0, "studio": 3.0, "ceiling": 2.0, "ring": 1.0}
FAMILIES = {
    "random": 4.0,
    "machined": 2.0,
    "brushed": 1.0,
    "cast": 1.0,
    "galvanised": 1.0,
    "anodised": 1.0,
    "painted": 2.0,
    "rusty": 0.5,
    "plastic": 2.0,
    "rubber": 0.5,
}
_COUNT = Span(Number(0, 1000, whole=True))
_BLUR = Span(Number(0, 50, "px"))


@dataclass(frozen=True)
class MaterialSettings:
    """The parts' surfaces, drawn anew for each scene."""

    enabled: bool = setting(True, Flag(), "Vary the materials. Off: plain grey, but for parts that keep their look.")
    by_class: Mapping[str, Mapping[str, Any]] = setting(
        {}, MaterialByName(tuple(FAMILIES)), "What a class is made of, where you know it."
    )
    colour_variation: float = setting(0.04, SHARE, "How far a colour given in by_class may stray.")
    wear: Range = setting((0.0, 0.6), Span(SHARE), "Chipped and polished edges, and scuffs.")
    dirt: Range = setting((0.0, 0.35), Span(SHARE), "The share of the surface that is stained.")
    soft_edges: bool = setting(True, Flag(), "Shade sharp edges as slightly rounded. The geometry stays as it is.")
    own_colour_share: float = setting(0.2, SHARE, "How often a part that has CAD colours wears them.")
    keep_own_look: bool = setting(
        True, Flag(), "Scans, textured meshes and objects with materials keep their look, unless by_class says else."
    )
    families: Mapping[str, float] = setting(
        FAMILIES, Weights(tuple(FAMILIES)), "The mix for parts that by_class does not name.", advanced=True
    )
    brightness: Range = setting(
        (0.03, 0.85), Span(SHARE), "Reflectance of random colours. Metals use the upper part.", advanced=True
    )
    saturation: Range = setting(
        (0.0, 0.95), Span(SHARE), "Saturation of random colours; greys are the most common.", advanced=True
    )
    roughness: Range = setting(
        (0.15, 0.85), Span(SHARE), "Of the family random: 0 is a mirror and 1 is matt.", advanced=True
    )
    specular: Range = setting((0.2, 1.0), Span(SHARE), "Strength of the highlights on non-metals.", advanced=True)
    metalness: Range = setting(
        (0.0, 1.0), Span(SHARE), "Of the family random: 0 is plastic and 1 is metal.", advanced=True
    )


@dataclass(frozen=True)
class LightSettings:
    """One rig of lamps in each scene, beside the light of the HDRI or of the room's open top."""

    enabled: bool = setting(True, Flag(), "Add lamps. Off: only the surroundings give light.")
    rigs: Mapping[str, float] = setting(
        RIGS, Weights(tuple(RIGS)), "One random lamp; key, fill and back; ceiling strips; a ring on the camera."
    )
    kinds: tuple[str, ...] = setting(LAMPS, Choices(LAMPS), "What the single lamp may be.")
    strength: Range = setting(
        (0.4, 4.0), Span(Number(0.01, 100)), "The rig's light on the parts, as a multiple of the ambient light."
    )
    temperature_k: Range = setting(
        (4200.0, 8500.0), Span(Number(1500, 20000, "K")), "Colour temperature. The camera takes 6000 K for white."
    )
    tint: float = setting(0.1, SHARE, "How far each lamp's colour may stray from that temperature.")
    catch_shadows: bool = setting(False, Flag(), "In hdri_drop and photo, the invisible floor shows shadows. Slower.")


@dataclass(frozen=True)
class ClutterSettings:
    """Unlabelled things around the parts. They are added last, and move no part and no camera."""

    enabled: bool = setting(True, Flag(), "Add clutter.")
    shapes: Counts = setting((6, 20), _COUNT, "Random gadgets and other shapes in a scene.")
    look_alikes: Counts = setting((0, 2), _COUNT, "Things with a target's material and size, but not its shape.")
    hard_negatives: Counts = setting((0, 2), _COUNT, "Further copies of the passive parts that most resemble a target.")
    folder: Path | None = setting(None, Location(folder=True), "Your own distractor meshes, such as tools and gloves.")
    from_folder: Counts = setting((1, 4), _COUNT, "How many of them a scene holds.")
    empty_share: float = setting(0.02, Number(0, 0.9), "The share of scenes, and so of pictures, that show no target.")


@dataclass(frozen=True)
class OcclusionSettings:
    """Views are picked and occluders placed, by ray casting, until each target is as visible as asked."""

    enabled: bool = setting(True, Flag(), "Aim at the bands below. Off: targets hide each other as they fall.")
    visible: tuple[Band, ...] = setting(
        ((0.85, 1.0, 9.0), (0.5, 0.85, 7.0), (0.15, 0.5, 4.0)),
        Bands(),
        "Visible fraction of the targets. Being cut by the frame lowers it too.",
    )
    truncated: float = setting(0.1, SHARE, "The share of views whose subject is put on the frame's edge.")
    most_cut: float = setting(
        0.85, SHARE, "Floating targets are thinned out until few have more than this outside the frame."
    )


@dataclass(frozen=True)
class SensorSettings:
    """From light to pixels. Each flaw is drawn anew for each view, and leans to the low end of its range."""

    enabled: bool = setting(True, Flag(), "Add the camera's flaws. Off: only the exposure, which is always metered.")
    exposure_ev: Range = setting((-1.1, 0.4), Span(Number(-4, 4, "stops")), "Departure from the metered exposure.")
    defocus_px: Range = setting(
        (0.0, 3.0), _BLUR, "Depth of field: the blur's width at infinity. The subject is sharp."
    )
    motion_px: Range = setting((0.0, 3.0), _BLUR, "Length of the motion blur.")
    blur_px: Range = setting((0.0, 0.9), _BLUR, "Deviation of the Gaussian blur.")
    vignette: Range = setting((0.0, 0.4), Span(Number(0, 0.95)), "The light that the corners lose.")
    white_balance: float = setting(0.15, Number(0, 2, "stops"), "The largest error of red and of blue.")
    noise: Range = setting((0.002, 0.015), Span(Number(0, 0.2)), "Shot noise: its deviation at mid-grey; white is 1.")
    read_noise: Range = setting((0.0002, 0.002), Span(Number(0, 0.1)), "Read noise: its deviation in the dark.")
    contrast: Range = setting((0.0, 0.7), Span(SHARE), "Strength of the S in the tone curve.")
    saturation: Range = setting((0.85, 1.4), Span(Number(0, 3)), "1 leaves the colours as they are.")
    sharpen: Range = setting((0.0, 1.2), Span(Number(0, 5)), "Amount of the unsharp mask.")
    jpeg_share: float = setting(0.3, SHARE, "The share of pictures that the camera itself has compressed.")
    jpeg_quality: Counts = setting((50, 95), Span(Number(1, 100, whole=True)), "The quality of those.")
    monochrome: float = setting(0.0, SHARE, "The share of pictures that are grey; 1 for a monochrome camera.")


@dataclass(frozen=True)
class DepthSensorSettings:
    """A second depth map, as a camera with a pattern projector beside its lens would measure it."""

    enabled: bool = setting(False, Flag(), "Write it to HDF5 and BOP, beside the exact one.")
    baseline_m: float | None = setting(
        None,
        Number(1e-5, 10, "m"),
        "From the lens to the projector, on its right. Unset: 7.5% of the subject's distance.",
        example=0.075,
    )
    noise_px: float = setting(
        0.1, Number(0, 5, "px"), "Deviation of the disparity. In depth it grows as distance squared."
    )
    step_px: float = setting(0.125, Number(0, 2, "px"), "The disparity's quantisation.")
    grazing_deg: float = setting(78.0, Number(20, 90, "degrees"), "Surfaces that are tilted further give no depth.")
    shiny_loss: float = setting(0.7, SHARE, "The share of polished metal that gives no depth.")
