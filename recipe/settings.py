"""Every setting of a recipe: its kind, default, unit, limits and help."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.version import RECIPE_FORMAT
from .kinds import (
    Choice,
    Choices,
    ClassChoice,
    Flag,
    Location,
    Names,
    Number,
    NumberByName,
    Span,
    SymmetryByName,
    Weights,
)
from .schema import REQUIRED, group, setting

if TYPE_CHECKING:
    from ..core.camera import Camera

MAX_IMAGES = 1_000_000  # ids have six digits
PROCEDURES = ("room_drop", "room_float", "hdri_drop", "hdri_float", "assembly")
PRESETS: Mapping[str, Mapping[str, float] | None] = {
    "default": None,
    "all": dict.fromkeys(PROCEDURES, 1.0),
    "float_assembly": {"hdri_float": 70.0, "assembly": 30.0},
    "drop_float_assembly": {"room_drop": 30.0, "hdri_float": 50.0, "assembly": 20.0},
}
SPLITS = ("train", "val", "test")
OUTPUTS = ("hdf5", "coco", "bop", "yolo")
LAMPS = ("sun", "point", "plane")
QUALITIES = ("draft", "standard", "high", "reference")
MESH_UNITS = ("auto", "mm", "cm", "m", "inch")
MAX_CLASS_ID = 60_000
GPU_KINDS = ("optix", "cuda", "hip", "metal", "oneapi")

SHARE = Number(0, 1)
SIDE = Number(16, 8192, "px", whole=True)
FOCAL_LENGTH = Number(8, 1e6, "px")
PRINCIPAL_POINT = Number(-8192, 16384, "px")
DEFAULT_FOCAL_PER_SIDE = 0.9

Range = tuple[float, float]
Counts = tuple[int, int]


@dataclass(frozen=True)
class MeshSettings:
    """How mesh files are read. STEP files, Classes/Structure folders and BOP models state their own units."""

    unit: str = setting("auto", Choice(MESH_UNITS), "Unit of loose meshes. auto: m for glTF, mm for the others.")
    files: tuple[str, ...] = setting((), Names(), "Use only these files of a folder of meshes.", advanced=True)


@dataclass(frozen=True)
class PartSettings:
    """What a scene of loose parts holds. An `assembly` scene holds what the CAD file does."""

    instances_per_class: Counts = setting(
        (1, 3), Span(Number(0, 500, whole=True)), "Instances of each class in a scene. A scene has at least one target."
    )
    distractors: Counts = setting(
        (4, 8), Span(Number(0, 1000, whole=True)), "Passive parts in a scene, mostly of the targets' size."
    )
    classes_per_scene: int = setting(
        12, Number(1, 1000, whole=True), "With more classes than this, they take turns.", advanced=True
    )
    spread: Range = setting(
        (0.8, 1.25), Span(Number(0.1, 20)), "How far apart the parts lie; 1 is a loose heap.", advanced=True
    )


@dataclass(frozen=True)
class CameraSettings:
    """The camera, in OpenCV's convention. Each view is framed on one target, its subject."""

    width: int = setting(640, SIDE, "Picture width.")
    height: int = setting(480, SIDE, "Picture height.")
    fx: float | None = setting(
        None, FOCAL_LENGTH, "Focal length along x. Unset: fy, or 0.9 of the longer side.", example=576
    )
    fy: float | None = setting(None, FOCAL_LENGTH, "Focal length along y. Unset: fx.", example=576)
    cx: float | None = setting(None, PRINCIPAL_POINT, "Principal point, x. Unset: (width - 1) / 2.", example=319.5)
    cy: float | None = setting(None, PRINCIPAL_POINT, "Principal point, y. Unset: (height - 1) / 2.", example=239.5)
    distance_m: Range | None = setting(
        None,
        Span(Number(1e-4, 1e4, "m")),
        "Distance to the subject's centre. Unset: follows from subject_size.",
        example=(0.5, 1.5),
    )
    subject_size: Range = setting(
        (0.18, 0.62), Span(Number(0.01, 2)), "The subject's diameter, as a share of the picture's shorter side."
    )
    elevation_deg: Range | None = setting(
        None,
        Span(Number(-90, 90, "degrees")),
        "Camera's angle above the horizon. Unset: 12 to 88 over a floor, -30 to 70 in hdri_float, any in assembly.",
        example=(12, 88),
        advanced=True,
    )
    roll_deg: Range = setting(
        (-45.0, 45.0), Span(Number(-180, 180, "degrees")), "Turn about the viewing axis.", advanced=True
    )

    @property
    def pinhole(self) -> "Camera":
        from ..core.camera import Camera  # here, so that enabling the add-on does not load numpy

        fx = self.fx or self.fy or DEFAULT_FOCAL_PER_SIDE * max(self.width, self.height)
        cx = (self.width - 1) / 2 if self.cx is None else self.cx
        cy = (self.height - 1) / 2 if self.cy is None else self.cy
        return Camera(self.width, self.height, fx, self.fy or fx, cx, cy)


@dataclass(frozen=True)
class AssetSettings:
    """Backdrops from ambientCG and Poly Haven, in folders as they were downloaded."""

    textures: Path | None = setting(None, Location(folder=True), "Floor and wall textures. Unset: generated ones.")
    hdris: Path | None = setting(None, Location(folder=True), "Panoramas (.hdr, .exr). Unset: those Blender ships.")


@dataclass(frozen=True)
class MaterialSettings:
    """The parts' surfaces, drawn anew for each scene."""

    brightness: Range = setting((0.03, 0.85), Span(SHARE), "Reflectance of the base colour. Metals use the upper part.")
    saturation: Range = setting((0.0, 0.95), Span(SHARE), "Saturation of the base colour; greys are the most common.")
    roughness: Range = setting((0.15, 0.85), Span(SHARE), "0 is a mirror and 1 is matt.")
    specular: Range = setting((0.2, 1.0), Span(SHARE), "Strength of the highlights on non-metals.")
    metalness: Range = setting((0.0, 1.0), Span(SHARE), "0 is plastic or paint and 1 is metal; the ends are common.")
    own_colour_share: float = setting(0.2, SHARE, "How often a part that has CAD colours wears them.")
    keep_own_look: bool = setting(
        True, Flag(), "Scans, textured meshes and objects with materials always keep their look."
    )


@dataclass(frozen=True)
class LightSettings:
    """One lamp in each scene, beside the light of the HDRI or of the room's open top."""

    kinds: tuple[str, ...] = setting(LAMPS, Choices(LAMPS), "The lamps to choose from.")
    strength: Range = setting(
        (0.4, 4.0), Span(Number(0.01, 100)), "The lamp's light on the parts, as a multiple of the ambient light."
    )
    tint: float = setting(0.4, SHARE, "How far the lamp's colour may stray from white.")


@dataclass(frozen=True)
class ClutterSettings:
    """Random lumps among loose parts, so that not everything in a picture is a CAD part."""

    enabled: bool = setting(True, Flag(), "Add the lumps.")
    shapes: Counts = setting((0, 4), Span(Number(0, 1000, whole=True)), "Lumps in a scene.")


@dataclass(frozen=True)
class OcclusionSettings:
    """Views are picked by how much of their subject can be seen. Other targets fall as they may."""

    enabled: bool = setting(True, Flag(), "Pick views for the band below. Off: any view that shows the subject.")
    visible: Range = setting(
        (0.4, 1.0), Span(SHARE), "Visible fraction of the subject; the nearest view found is used if none fits."
    )


@dataclass(frozen=True)
class SensorSettings:
    """From light to pixels. Exposure is metered for each view, with the sensor on or off."""

    enabled: bool = setting(True, Flag(), "Add the camera's flaws. Off: no noise and no blur.")
    exposure_ev: Range = setting((-0.6, 0.6), Span(Number(-4, 4, "stops")), "Departure from the metered exposure.")
    noise: Range = setting((0.002, 0.015), Span(Number(0, 0.2)), "Standard deviation at mid-grey; white is 1.")


@dataclass(frozen=True)
class RenderSettings:
    """Cycles. Nothing here changes the scenes, the views, the labels or the exposure."""

    quality: str = setting("standard", Choice(QUALITIES), "Samples and denoising.")
    device: str = setting(
        "auto", Choice(("auto", "cpu", *GPU_KINDS)), "auto takes the first kind of GPU found, else the CPU."
    )


@dataclass(frozen=True)
class FileSettings:
    """Details of the output formats."""

    picture: str = setting("jpg", Choice(("jpg", "png")), "Picture format. bop_toolkit expects jpg.")
    jpeg_quality: int = setting(95, Number(1, 100, whole=True), "Quality of jpg pictures.", advanced=True)
    yolo: str = setting("boxes", Choice(("boxes", "polygons")), "What the YOLO labels hold.")
    normals: bool = setting(False, Flag(), "Add surface normals to the HDF5 files.")
    report: bool = setting(True, Flag(), "Audit the dataset at the end, and write its report.")


@dataclass(frozen=True)
class SymmetrySettings:
    """The turns that leave a class looking the same, for BOP's models_info.json."""

    tolerance: float = setting(
        0.002, Number(0.0002, 0.03), "Features below this share of the part's size are overlooked."
    )
    overrides: Mapping[str, tuple[Mapping[str, Any], ...]] = setting(
        {}, SymmetryByName(), "Symmetries to state for a class, with axes in its drafting frame.", advanced=True
    )


@dataclass(frozen=True)
class SliverSettings:
    """Instances too slight to learn from: `iscrowd` in COCO, and left out of YOLO."""

    pixels: int = setting(25, Number(0, 1e6, "px", whole=True), "Fewer visible pixels make a sliver.")
    visible: float = setting(0.1, SHARE, "A smaller visible fraction makes a sliver too.")
    unless_covering: float = setting(
        0.01, SHARE, "From this share of the picture, the visible fraction does not matter."
    )

    def is_sliver(self, visible_px: int, visible_fraction: float, picture_px: int) -> bool:
        mostly_hidden = visible_fraction < self.visible and visible_px < self.unless_covering * picture_px
        return bool(visible_px < self.pixels or mostly_hidden)


@dataclass(frozen=True)
class Recipe:
    """What to render, and how much."""

    source: Path = setting(REQUIRED, Location(), "A STEP file, a Classes/Structure folder, or meshes.")
    classes: Path | Mapping[str, tuple[str, ...]] | None = setting(
        None, ClassChoice(), "The parts or sub-assemblies to label. Unset: those that the source names."
    )
    images: int = setting(1000, Number(1, MAX_IMAGES, whole=True), "Exactly this many images are made.")
    seed: int = setting(0, Number(0, 2**31 - 1, whole=True), "The same seed gives the same dataset.")
    procedures: Mapping[str, float] | None = setting(
        None,
        Weights(PROCEDURES, PRESETS, extensible=True),
        "The mix of scene kinds. Unset: a broad mix that suits the parts.",
    )
    split: Mapping[str, float] = setting({"train": 0.8, "val": 0.2}, Weights(SPLITS), "Shares of the scenes.")
    views_per_scene: int = setting(5, Number(1, 1000, whole=True), "Images of each scene.")
    outputs: tuple[str, ...] = setting(OUTPUTS, Choices(OUTPUTS), "The formats to write.")
    class_ids: Mapping[str, int] = setting(
        {}, NumberByName(Number(1, MAX_CLASS_ID, whole=True)), "Fixed ids. Other classes count from 1.", advanced=True
    )
    format: int = setting(
        RECIPE_FORMAT, Number(1, RECIPE_FORMAT, whole=True), "Version of the recipe format.", advanced=True
    )
    parts: PartSettings = group(PartSettings)
    camera: CameraSettings = group(CameraSettings)
    assets: AssetSettings = group(AssetSettings)
    materials: MaterialSettings = group(MaterialSettings)
    light: LightSettings = group(LightSettings)
    clutter: ClutterSettings = group(ClutterSettings)
    occlusion: OcclusionSettings = group(OcclusionSettings)
    sensor: SensorSettings = group(SensorSettings)
    render: RenderSettings = group(RenderSettings)
    files: FileSettings = group(FileSettings)
    meshes: MeshSettings = group(MeshSettings)
    symmetry: SymmetrySettings = group(SymmetrySettings)
    slivers: SliverSettings = group(SliverSettings)
