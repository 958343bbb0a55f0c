"""A scene as plain data: everything that Blender needs to draw it, with every random choice made."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .colour import Rgb
from .geometry import Array
from .mesh import Mesh
from .parts import Placed

LampKind = Literal["sun", "point", "plane"]


@dataclass(frozen=True)
class AssetFile:
    """A texture or HDRI on disk; `member` is its name inside a zip archive."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)


@dataclass(frozen=True)
class Assets:
    """The user's own backdrops. Built-in ones stand in for a kind that is empty."""

    textures: tuple[AssetFile, ...] = ()
    hdris: tuple[AssetFile, ...] = ()


@dataclass(frozen=True)
class Finish:
    colour: Rgb
    roughness: float
    specular: float
    metalness: float
    own_colours: bool


@dataclass(frozen=True, eq=False)
class Lamp:
    """`strength` is the light that reaches `aim_m`, as a multiple of what the surroundings give."""

    kind: LampKind
    colour: Rgb
    strength: float
    position_m: Array
    aim_m: Array
    width_m: float


@dataclass(frozen=True, eq=False)
class Surface:
    """A floor or the walls. The texture is a file, or sRGB bytes that were generated."""

    mesh: Mesh
    uv: Array
    texture: AssetFile | Array


@dataclass(frozen=True)
class Room:
    """Open at the top, where an even sky lights it."""

    surfaces: tuple[Surface, ...]
    sky: Rgb


@dataclass(frozen=True)
class Panorama:
    """An HDRI: a file, or the name of one that Blender ships."""

    hdri: AssetFile | str
    rotation_rad: tuple[float, float, float]
    tint: Rgb


@dataclass(frozen=True)
class ScenePlan:
    """An instance's id in the labels is its position in `bodies`, counted from 1."""

    bodies: tuple[Placed, ...]
    finishes: tuple[Finish, ...]
    lamp: Lamp
    backdrop: Room | Panorama

    @property
    def surfaces(self) -> tuple[Surface, ...]:
        return self.backdrop.surfaces if isinstance(self.backdrop, Room) else ()
