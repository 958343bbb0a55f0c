"""A scene as plain data: everything that Blender needs to draw it, with every random choice made."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from .colour import Rgb
from .geometry.box import Box
from .geometry.camera import Camera
from .geometry.mesh import Mesh
from .geometry.transforms import Array, pose
from .parts import Placed

LampKind = Literal["sun", "point", "plane", "strip", "ring", "dome", "panel"]
Style = Literal["plain", "worked", "detailed", "printed", "circuit", "clear", "refracting"]
State = Literal["shown", "hidden", "occluder"]


@dataclass(frozen=True)
class AssetFile:
    """A texture or HDRI on disk; `member` is its name inside a zip archive."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)


@dataclass(frozen=True)
class EnvironmentFile:
    """A user's .blend, and the name of its object that marks where parts may lie."""

    path: Path
    region: str


@dataclass(frozen=True)
class Assets:
    """The user's backdrops. Built-in ones stand in for textures or HDRIs that are not given."""

    textures: tuple[AssetFile, ...] = ()
    hdris: tuple[AssetFile, ...] = ()
    photos: tuple[AssetFile, ...] = ()
    environments: tuple[EnvironmentFile, ...] = ()


class Details(NamedTuple):
    """What a real part has and its CAD lacks: ridges about its axis, and a zone of another material.

    The axis passes through `centre_m`, in the model's frame. Spans are along it from there, or for a `radial` zone
    away from it.
    """

    axis: Rgb
    centre_m: Rgb
    pitch_m: float
    ridge_slope: float
    ridged_m: tuple[float, float]
    zone_m: tuple[float, float]
    radial: bool
    zone_colour: Rgb
    zone_metalness: float


@dataclass(frozen=True)
class Material:
    """`grain` weighs three patterns: fine grit, streaks and crystals. They repeat every `tile_m`, from `offset`.

    A `style` gives it another shader: `printed` is a gaudy picture, whose hues are turned by the red of `colour`,
    and `circuit` a board with tracks. Light passes straight through what is `clear`, and bends in what is `refracting`.
    """

    colour: Rgb
    roughness: float
    specular: float
    metalness: float
    source_colours: bool
    grain: Rgb = (0, 0, 0)
    edge_m: float = 0.0
    tile_m: float = 1.0
    offset: Rgb = (0, 0, 0)
    style: Style | None = None
    details: Details | None = None

    @property
    def shine(self) -> float:
        """How little of a projected pattern comes back to a depth camera, from 0 for a matt surface to 1."""
        if self.style in ("clear", "refracting"):
            return 1.0
        return self.metalness * min(max(2.5 * (0.7 - self.roughness), 0), 1)


PLAIN = Material((0.4, 0.4, 0.4), 0.5, 0.5, 0.0, source_colours=False)


class Marks(NamedTuple):
    """What has happened to one instance's surface."""

    stain: Rgb = (0, 0, 0)
    stained_fraction: float = 0.0
    wear: float = 0.0


UNMARKED = Marks()


def style_of(material: Material, marks: Marks) -> Style:
    if material.style:
        return material.style
    if material.details:
        return "detailed"
    return "worked" if any((*material.grain, material.edge_m, marks.stained_fraction, marks.wear)) else "plain"


class Travel(NamedTuple):
    """A ride on a belt: `velocity_m` is the travel in one frame, and `frames` are those in which the part is there."""

    velocity_m: Array
    frames: range


@dataclass(frozen=True, eq=False)
class Instance:
    """A `hidden` one keeps its id, but no ray meets it. An `occluder` was added to cover a target.

    `nominal` is its place in a station, with that place's path.
    `other_materials` are for the further meshes of its part's `meshes_by_material`.
    """

    body: Placed
    state: State = "shown"
    material: Material = PLAIN
    marks: Marks = UNMARKED
    other_materials: tuple[Material, ...] = ()
    scenery: bool = False
    nominal: Placed | None = None
    travel: Travel | None = None

    def at(self, time: int) -> "Instance":
        """As it is in that frame. `body` is where it would be in frame 0."""
        if not self.travel:
            return self
        body = self.body.moved(pose(translation=time * self.travel.velocity_m))
        return replace(self, body=body, state=self.state if time in self.travel.frames else "hidden")


@dataclass(frozen=True)
class Glow:
    """Even light from the directions within `cone_deg` of the camera's axis, and a `stray` fraction from the others.

    The camera itself sees it as bright all over.
    """

    colour: Rgb
    cone_deg: float
    stray: float


@dataclass(frozen=True, eq=False)
class Lamp:
    """`strength` is the light that reaches `aim_m`, as a multiple of what the surroundings give.

    One that is `on_camera` has its lengths in the camera's axes, as fractions of the subject's distance.
    A strip is `breadth` times as broad as it is wide, and lies `along` a direction, or else level.
    A dome arches over its position towards `aim_m`; a panel is a square that the camera sees. Both have a `glow`.
    """

    kind: LampKind
    colour: Rgb
    strength: float
    position_m: Array
    aim_m: Array
    width_m: float
    on_camera: bool = False
    breadth: float = 0.12
    along: Array | None = None
    glow: Glow | None = None

    def moved(self, shift_m: Array) -> "Lamp":
        if self.on_camera:
            return self
        return replace(self, position_m=self.position_m + shift_m, aim_m=self.aim_m + shift_m)


@dataclass(frozen=True, eq=False)
class Surface:
    """A bench, a floor or the walls. The texture is a file, or sRGB bytes. From a roughness of 1 it is matt.

    With `anisotropy` it is brushed along u.
    """

    mesh: Mesh
    uv: Array
    texture: AssetFile | Array
    roughness: float = 1.0
    metalness: float = 0.0
    anisotropy: float = 0.0


@dataclass(frozen=True)
class Panorama:
    """An HDRI: a file, or the name of one that Blender ships. `indoors`, it loses its colour cast and its sun."""

    hdri: AssetFile | str
    rotation_rad: tuple[float, float, float]
    tint: Rgb
    indoors: bool = False
    grey: bool = False


@dataclass(frozen=True)
class Room:
    """Walls that are open at the top, or a bench. An even sky, an HDRI or a backlight lights it."""

    surfaces: tuple[Surface, ...]
    sky: Rgb | Panorama | Glow


@dataclass(frozen=True)
class Photo:
    """A photograph behind the parts, which also lights them. `brightness` is its mean, where that light is 1."""

    file: AssetFile
    brightness: float


@dataclass(frozen=True, eq=False)
class Ground:
    """What parts rest on in place of a floor.

    They stay within `reach_m` of the origin along the two level `axes`, and nothing above its top is in their way.
    """

    body: Placed
    reach_m: Array
    axes: Array


@dataclass(frozen=True, eq=False)
class Environment:
    """A user's scene, moved so that its region's middle is at the origin, at the height of the lowest surface."""

    file: EnvironmentFile
    mesh: Mesh
    ground: Ground


Backdrop = Room | Panorama | Photo | Environment


@dataclass(frozen=True)
class ScenePlan:
    """An instance's id in the labels is its position in `instances`, counted from 1.

    A `steady` plan is a station's: its backdrop, lamps and scenery are those of every other.
    `gain` exposes it well, where its light is known and must not be metered: a dark field is to stay dark.
    """

    instances: tuple[Instance, ...]
    lamps: tuple[Lamp, ...]
    backdrop: Backdrop
    catches_shadows: bool = False
    steady: bool = False
    gain: float | None = None


@dataclass(frozen=True, eq=False)
class Shot:
    """The camera of one render.

    `camera` is a pinhole, and no body reaches outside its `extent`. `depth_range_m` holds all that it sees.
    `crop` chooses the piece of a photograph: three fractions, for its size and its place.
    `time` is the frame, for instances that travel.
    """

    camera: Camera
    camera_from_world: Array
    extent: Box
    depth_range_m: tuple[float, float]
    focus_m: float
    seed: int = 0
    defocus_px: float = 0.0
    crop: tuple[float, ...] = (0.0, 0.5, 0.5)
    time: int = 0
