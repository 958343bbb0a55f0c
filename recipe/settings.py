"""Every setting of a recipe: its kind, default, unit, limits and help."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.version import RECIPE_FORMAT
from .camera import CameraSettings
from .kinds import (
    FRACTION,
    Choice,
    Choices,
    ClassChoice,
    Counts,
    Flag,
    Location,
    Names,
    Number,
    NumberByName,
    Range,
    Span,
    SymmetryByName,
    Weights,
)
from .realism import (
    BenchSettings,
    ClutterSettings,
    LightSettings,
    MaterialSettings,
    OcclusionSettings,
)
from .schema import REQUIRED, group, setting
from .sensor import DepthSensorSettings, SensorSettings
from .site import SiteSettings
from .station import STEADY_CAMERA, STEADY_PARTS, STEADY_SENSOR, StationSettings
from .structured import PointsByName, Text

MAX_IMAGES = 1_000_000  # ids have six digits
PUBLISHED = ("room_drop", "room_float", "hdri_drop", "hdri_float", "assembly")
PROCEDURES = (*PUBLISHED, "bin", "photo", "environment", "bench", "close_up", "heap", "site", "station")
STATION_RANDOM = "station_random"  # the scenes of station.random_share
PRESETS: Mapping[str, Mapping[str, float] | None] = {
    "default": None,
    "all": dict.fromkeys(PUBLISHED, 1.0),
    "float_assembly": {"hdri_float": 70.0, "assembly": 30.0},
    "drop_float_assembly": {"room_drop": 30.0, "hdri_float": 50.0, "assembly": 20.0},
}
SPLITS = ("train", "val", "test")
OUTPUTS = ("hdf5", "coco", "bop", "yolo")
QUALITIES = ("draft", "standard", "high", "reference")
MESH_UNITS = ("auto", "mm", "cm", "m", "inch")
MAX_CLASS_ID = 60_000
AXES = ("x", "y", "z", "-x", "-y", "-z")
GPU_KINDS = ("optix", "cuda", "hip", "metal", "oneapi")


@dataclass(frozen=True)
class MeshSettings:
    """How mesh files are read. STEP files, Classes/Structure folders and BOP models state their units."""

    unit: str = setting(
        "auto", Choice(MESH_UNITS), "Unit of mesh files. auto: the format's or the file's unit, or else mm."
    )
    files: tuple[str, ...] = setting((), Names(), "Use only these files of a folder of parts.", advanced=True)


@dataclass(frozen=True)
class PartSettings:
    """The parts in a scene. An `assembly` scene holds those of the CAD file, minus any that are left out."""

    instances_per_class: Counts = setting(
        (1, 6), Span(Number(0, 500, whole=True)), "Instances of each class in a scene. A scene has at least one target."
    )
    distractors: Counts = setting(
        (0, 8), Span(Number(0, 1000, whole=True)), "Passive parts in a scene, mostly of about the targets' size."
    )
    in_bin: Counts = setting(
        (12, 24), Span(Number(1, 1000, whole=True)), "Parts in a bin, targets and distractors together."
    )
    upright: float = setting(0.4, FRACTION, "Fraction of resting parts that stand on a base. Not used in a bin.")
    up: str = setting(
        "auto",
        Choice((*AXES, "auto")),
        "The part's axis that points up when it stands. auto: any stable pose.",
        advanced=True,
    )
    passive_left_out: Range = setting(
        (0.0, 0.0), Span(FRACTION), "Fraction of an assembly's passive parts that are left out."
    )
    targets_left_out: Range = setting(
        (0.0, 0.0), Span(FRACTION), "Fraction of an assembly's targets that are left out. One always stays."
    )
    distractor_scale: Range = setting(
        (1.0, 1.0), Span(Number(0.1, 10)), "Scale of loose distractors, unless shaped like a target.", advanced=True
    )
    classes_per_scene: int = setting(
        8, Number(1, 1000, whole=True), "Most classes in a scene. Any more take turns.", advanced=True
    )
    spread: Range = setting(
        (0.8, 1.25), Span(Number(0.1, 20)), "How far apart the parts lie; 1 is a loose heap.", advanced=True
    )


@dataclass(frozen=True)
class AssetSettings:
    """Backgrounds: folders downloaded from ambientCG and Poly Haven, and your photographs."""

    textures: Path | None = setting(None, Location(folder=True), "Floor and wall textures. Unset: generated ones.")
    hdris: Path | None = setting(
        None, Location(folder=True), "Panoramas (.hdr, .exr). Unset: those that come with Blender."
    )
    photos: Path | None = setting(
        None, Location(folder=True), "Backgrounds for the procedure photo. They must show no target."
    )


@dataclass(frozen=True)
class EnvironmentSettings:
    """Your Blender scene, for the procedure `environment`."""

    file: Path | None = setting(None, Location(), "A .blend file, with its lights and world.")
    region: str = setting("Region", Text(), "The object whose bounding box parts are dropped into. It is not rendered.")


@dataclass(frozen=True)
class RenderSettings:
    """Blender's renderer, Cycles. These do not change the scenes, views, labels or exposure."""

    quality: str = setting("draft", Choice(QUALITIES), "Sets the number of samples and the denoising.")
    device: str = setting(
        "auto", Choice(("auto", "cpu", *GPU_KINDS)), "auto takes a GPU that works and is fast, else the CPU."
    )


@dataclass(frozen=True)
class FileSettings:
    """Details of the output formats."""

    picture: str = setting("jpg", Choice(("jpg", "png")), "Image format. bop_toolkit expects jpg.")
    jpeg_quality: int = setting(95, Number(1, 100, whole=True), "Quality of jpg images.", advanced=True)
    yolo: str = setting("boxes", Choice(("boxes", "polygons", "oriented")), "What the YOLO labels hold.")
    crops: bool = setting(False, Flag(), "Save a crop of each target, in a folder for each class, for classifiers.")
    tile_px: int | None = setting(
        None, Number(16, 8192, "px", whole=True), "Also cut each image into labelled tiles of this side.", example=640
    )
    tile_overlap: float = setting(0.2, Number(0, 0.75), "The least that neighbouring tiles share.", advanced=True)
    normals: bool = setting(False, Flag(), "Add surface normals to the HDF5 files.")
    report: bool = setting(True, Flag(), "Audit the dataset at the end, and write its report.")


@dataclass(frozen=True)
class KeypointSettings:
    """Points on each target, with their visibility. They are written to COCO, and to YOLO boxes."""

    enabled: bool = setting(False, Flag(), "Write keypoints.")
    points: Mapping[str, tuple[tuple[float, ...], ...]] = setting(
        {}, PointsByName(), "A class's points in its part frame. Other classes get their 3D box's eight corners."
    )


@dataclass(frozen=True)
class SymmetrySettings:
    """The rotations that leave a part looking the same, for BOP's models_info.json and for keypoints."""

    tolerance: float = setting(
        0.002, Number(0.0002, 0.03), "Features smaller than this fraction of the part's size are ignored."
    )
    overrides: Mapping[str, tuple[Mapping[str, Any], ...]] = setting(
        {}, SymmetryByName(), "Symmetries that you state for a class, with axes in its part frame.", advanced=True
    )


@dataclass(frozen=True)
class IgnoreRegionSettings:
    """Ignore regions: instances that show too little to learn from. COCO marks them `iscrowd`; YOLO omits them."""

    pixels: int = setting(25, Number(0, 1e6, "px", whole=True), "An instance with fewer visible pixels is ignored.")
    visible: float = setting(
        0.1, FRACTION, "An instance with a smaller visible fraction is ignored, unless it sits as designed."
    )
    unless_covering: float = setting(
        0.01, FRACTION, "An instance that covers this fraction of the image is kept, whatever its visible fraction."
    )

    def is_ignored(self, visible_px: int, visible_fraction: float, picture_px: int) -> bool:
        mostly_hidden = visible_fraction < self.visible and visible_px < self.unless_covering * picture_px
        return bool(visible_px < self.pixels or mostly_hidden)


@dataclass(frozen=True)
class Recipe:
    """What to render, and how much."""

    source: Path = setting(REQUIRED, Location(), "A STEP, IGES or FreeCAD file, a mesh, or a folder of them.")
    classes: Path | Mapping[str, tuple[str, ...]] | None = setting(
        None, ClassChoice(), "The parts or sub-assemblies to label. Unset: those that the source names."
    )
    images: int = setting(1000, Number(1, MAX_IMAGES, whole=True), "Exactly this many images are made.")
    seed: int = setting(0, Number(0, 2**31 - 1, whole=True), "The same seed gives the same dataset.")
    procedures: Mapping[str, float] | None = setting(
        None,
        Weights(PROCEDURES, PRESETS, extensible=True),
        "The kinds of scene, with their weights. Unset: a broad mix that suits the parts.",
    )
    split: Mapping[str, float] = setting(
        {"train": 0.9, "val": 0.1}, Weights(SPLITS), "Fraction of the scenes in each split."
    )
    views_per_scene: int = setting(
        2, Number(1, 1000, whole=True), "Images of each scene. In a station, unless stated: 1, or 12 on a belt."
    )
    outputs: tuple[str, ...] = setting(
        OUTPUTS,
        Choices((*OUTPUTS, "mot")),
        "The formats to write. Left alone, they suit the camera, and a belt adds mot.",
    )
    class_ids: Mapping[str, int] = setting(
        {},
        NumberByName(Number(1, MAX_CLASS_ID, whole=True)),
        "Fixed ids. Other classes count from 1.",
        advanced=True,
    )
    format: int = setting(
        RECIPE_FORMAT, Number(1, RECIPE_FORMAT, whole=True), "Version of the recipe format.", advanced=True
    )
    parts: PartSettings = group(PartSettings)
    camera: CameraSettings = group(CameraSettings)
    assets: AssetSettings = group(AssetSettings)
    environment: EnvironmentSettings = group(EnvironmentSettings)
    bench: BenchSettings = group(BenchSettings)
    site: SiteSettings = group(SiteSettings)
    station: StationSettings = group(StationSettings)
    materials: MaterialSettings = group(MaterialSettings)
    light: LightSettings = group(LightSettings)
    clutter: ClutterSettings = group(ClutterSettings)
    occlusion: OcclusionSettings = group(OcclusionSettings)
    sensor: SensorSettings = group(SensorSettings)
    depth_sensor: DepthSensorSettings = group(DepthSensorSettings)
    keypoints: KeypointSettings = group(KeypointSettings)
    render: RenderSettings = group(RenderSettings)
    files: FileSettings = group(FileSettings)
    meshes: MeshSettings = group(MeshSettings)
    symmetry: SymmetrySettings = group(SymmetrySettings)
    slivers: IgnoreRegionSettings = group(IgnoreRegionSettings)

    @property
    def mix(self) -> Mapping[str, float]:
        """The weights that scenes are dealt by: `procedures`, with a station's random share taken out of its own."""
        weights = dict(self.procedures or {})
        if total := weights.get("station"):
            share = self.station.random_share
            weights |= {"station": total * (1 - share), STATION_RANDOM: total * share}
        return {name: weight for name, weight in weights.items() if weight}

    def is_sequence(self, procedure: str) -> bool:
        """Whether the views of that procedure's scenes are consecutive frames, through which parts keep their ids."""
        return procedure == "station" and self.station.feed == "belt"

    def slivers_in(self, procedure: str) -> IgnoreRegionSettings:
        """What the design hides is not occlusion: a seated screw shows little but its head."""
        feed = self.station.feed if procedure == "station" else None
        return replace(self.slivers, visible=0.0) if {procedure, feed} & {"assembly", "placed"} else self.slivers

    def for_procedure(self, procedure: str) -> "Recipe":
        """As that procedure's scenes see it."""
        if procedure == "station":
            camera, sensor = _unless_changed(self.camera, STEADY_CAMERA), _unless_changed(self.sensor, STEADY_SENSOR)
            return replace(self, camera=camera, sensor=sensor, parts=_unless_changed(self.parts, STEADY_PARTS))
        recipe = self.at_site() if procedure == "site" else self
        if "station" in (self.procedures or ()):  # the mount is then in the station's frame
            recipe = replace(recipe, camera=replace(recipe.camera, mount_m=None))
        return replace(recipe, light=LightSettings()) if procedure == STATION_RANDOM else recipe

    def at_site(self) -> "Recipe":
        """As the procedure `site` sees it."""
        site = self.site
        return replace(
            self,
            bench=replace(self.bench, targets=site.targets or self.bench.targets),
            clutter=replace(self.clutter, shapes=site.shapes or self.clutter.shapes),
            camera=replace(self.camera, subject_size=site.subject_size or self.camera.subject_size),
            sensor=replace(self.sensor, exposure_ev=site.exposure_ev or self.sensor.exposure_ev),
        )


def _unless_changed(settings: Any, values: Mapping[str, Any]) -> Any:
    usual = type(settings)()
    return replace(settings, **{k: value for k, value in values.items() if getattr(settings, k) == getattr(usual, k)})
