"""URDF: a robot's links, with every joint at zero."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from ....core.colour import to_linear
from ....core.geometry.mesh import Mesh
from ....core.geometry.transforms import Array, pose
from ..companions import Companions
from ..model import Model, Node, UnreadableError, check_extent, joined, scaling
from ..surfaces import surface_mesh

XACRO_ADVICE = "has xacro macros. Expand them with ROS, as in `xacro robot.urdf.xacro > robot.urdf`, and use that file."
_SIDES = 96
_Z_UP_FROM_GLTF = pose([[1, 0, 0], [0, 0, -1], [0, 1, 0]])

# From a mesh file and its package's folder to its mesh, in metres.
MeshReader = Callable[[Path, Path | None], Mesh]


def read_urdf(path: Path, companions: Companions, read_mesh: MeshReader) -> Model:
    content = path.read_bytes().lstrip()
    try:
        robot = ElementTree.fromstring(content)
    except ElementTree.ParseError:
        if b"<xacro:" in content:  # without its namespace
            raise UnreadableError(XACRO_ADVICE) from None
        raise
    for element in robot.iter():
        if "xacro" in element.tag:
            raise UnreadableError(XACRO_ADVICE)
        element.tag = element.tag.rpartition("}")[2]
    colours = {e.get("name"): e.find("color") for e in robot.iter("material") if e.find("color") is not None}

    @cache
    def from_file(name: str) -> Mesh:
        file, package = _located(name, path.absolute().parent)
        mesh = read_mesh(companions.add(file), package)
        return mesh.transformed(_Z_UP_FROM_GLTF) if file.suffix.lower() in (".glb", ".gltf") else mesh

    def visual(element: Element) -> Mesh | None:
        if (shape := element.find("geometry/*")) is None:
            return None
        scale = _numbers(shape, "scale", "1")
        mesh = from_file(shape.get("filename", "")) if shape.tag == "mesh" else _primitive(shape)
        if not mesh or not scale.all():
            return None
        if mesh.colours is None and (material := element.find("material")) is not None:
            stated = material.find("color")
            if (stated := colours.get(material.get("name")) if stated is None else stated) is not None:
                colour = to_linear(np.clip(_numbers(stated, "rgba", "1 1 1")[:3], 0, 1))
                mesh = replace(mesh, colours=np.broadcast_to(colour, mesh.vertices_m.shape))
        return mesh.transformed(_origin(element) @ scaling(scale))

    links = robot.findall("link")
    check_extent(instances=len(links))
    places = _link_places(robot, {link.get("name", "") for link in links})
    # Collision shapes are rough, so they stand in only for a robot that has no others.
    kind = "collision" if robot.find("link/visual/geometry") is None else "visual"
    nodes = [
        Node(name := link.get("name", ""), joined(map(visual, link.iterfind(kind))), (), places[name]) for link in links
    ]
    return Model(nodes, 1.0)


def _numbers(element: Element | None, key: str, usual: str = "") -> Array:
    text = usual if element is None else element.get(key) or usual
    if "${" in text or "$(" in text:
        raise UnreadableError(XACRO_ADVICE)
    with suppress(ValueError):
        if len(numbers := np.array(text.split(), float)) and np.isfinite(numbers).all():
            return numbers
    raise UnreadableError(f'is damaged: {key}="{text[:80]}" needs numbers, with spaces between them.')


def _origin(element: Element) -> Array:
    rpy, xyz = (_numbers(element.find("origin"), key, "0 0 0") for key in ("rpy", "xyz"))
    return pose(Rotation.from_euler("xyz", rpy).as_matrix(), xyz)


def _link_places(robot: Element, links: set[str]) -> dict[str, Array]:
    joints: dict[str, tuple[str, Array]] = {}
    for joint in robot.iterfind("joint"):
        parent, child = (next((e.get("link", "") for e in joint.iterfind(end)), "") for end in ("parent", "child"))
        if child not in links or child in joints or parent not in links | {"world"}:
            raise UnreadableError(
                f"is damaged: the joint '{joint.get('name')}' needs a parent link and a child that no other joint has."
            )
        joints[child] = parent, _origin(joint)
    places = dict.fromkeys([*links, "world"], np.eye(4))
    try:
        for link in TopologicalSorter({child: [parent] for child, (parent, _) in joints.items()}).static_order():
            if link in joints:
                places[link] = places[joints[link][0]] @ joints[link][1]
    except CycleError:
        raise UnreadableError("is damaged: its joints form a loop.") from None
    return places


def _primitive(shape: Element) -> Mesh | None:
    match shape.tag:
        case "box":
            made = trimesh.creation.box(_numbers(shape, "size"))
        case "cylinder":
            made = trimesh.creation.cylinder(_numbers(shape, "radius")[0], _numbers(shape, "length")[0], _SIDES)
        case "capsule":
            length, radius = _numbers(shape, "length")[0], _numbers(shape, "radius")[0]
            made = trimesh.creation.capsule(length, radius, [_SIDES // 2] * 2)
        case "sphere":
            made = trimesh.creation.icosphere(4, _numbers(shape, "radius")[0])
        case _:
            raise UnreadableError(
                f"has a <{shape.tag}>, but only meshes, boxes, cylinders, capsules and spheres are read."
            )
    return surface_mesh(made.vertices, made.faces)


def _located(name: str, folder: Path) -> tuple[Path, Path | None]:
    """The mesh file, and the folder from which its path starts."""
    if "${" in name or "$(" in name:
        raise UnreadableError(XACRO_ADVICE)
    for base, path in _candidates(name.replace("\\", "/"), folder):
        for file in (base / path, base / unquote(path)):
            if file.is_file():
                return file, base if file.resolve().parent.parent.is_relative_to(base.resolve()) else None
    raise UnreadableError(f"refers to {name}, which is missing. Keep the file in its package, or set ROS_PACKAGE_PATH.")


def _candidates(name: str, folder: Path) -> Iterator[tuple[Path, str]]:
    scheme, _, rest = name.rpartition("://")
    above = [folder, *folder.parents]
    if scheme in ("package", "model"):
        package, _, rest = rest.lstrip("/").partition("/")
        ament = [Path(entry, "share") for entry in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if entry]
        listed = [Path(entry) for entry in os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep) if entry]
        yield from ((base / package, rest) for base in above)
        yield from ((base, rest) for base in above[:3])  # a download's folder seldom has its package's name
        yield from ((base if base.name == package else base / package, rest) for base in (*listed, *ament))
        yield from ((base, rest) for base in above[3:] if (base / "package.xml").is_file())
    elif not rest.startswith("//"):
        steps = rest.split("/")  # it may be another machine's path
        starts = range(len(steps) if rest.startswith("/") or ":" in rest else 1)
        yield from ((base, "/".join(steps[start:])) for start in starts for base in above[:2])
