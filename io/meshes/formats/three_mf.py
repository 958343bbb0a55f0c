"""3MF: the core, materials and production specifications. trimesh's reader has no colours and no slicer's names."""

import posixpath
import zipfile
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

import numpy as np
from PIL import ImageColor

from ....core.colour import to_linear
from ....core.geometry.mesh import Mesh, Wrap
from ....core.geometry.transforms import Array
from ..companions import Companions
from ..model import MAX_BYTES, Model, Node, UnreadableError, check_extent, joined
from ..surfaces import FileMaterial, picture_map, surface_mesh
from .slicers import SLICER_FILES, SlicerObject, SlicerPart, slicer_objects

_METRES = {"micron": 1e-6, "millimeter": 1e-3, "centimeter": 1e-2, "inch": 0.0254, "foot": 0.3048, "meter": 1.0}
_WRAPS: dict[str, Wrap] = {"mirror": "MIRROR", "clamp": "EXTEND", "none": "EXTEND"}
_ROWS = {"vertex": ("x", "y", "z"), "triangle": ("v1", "v2", "v3")}
_PROPERTIES = ("pid", "p1", "p2", "p3")


@dataclass(frozen=True)
class _Document:
    """One model file of the package. `arrays` has the numbers of each <vertices> and <triangles>."""

    root: Element
    resources: dict[str, Element]
    arrays: dict[Element, Array]


def read_3mf(path: Path, companions: Companions) -> Model:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise UnreadableError(f"unpacks to more than the limit of {MAX_BYTES >> 30} GiB. Simplify it.")
        return _Package(archive, companions).model()


def _colour(text: str) -> Array:
    return to_linear(np.array(ImageColor.getrgb(text.strip())[:3]) / 255)


class _Package:
    def __init__(self, archive: zipfile.ZipFile, companions: Companions) -> None:
        self._archive, self._companions = archive, companions
        self._members = {_key(name): name for name in archive.namelist()}
        self._documents: dict[str, _Document] = {}
        self._objects: dict[object, Node] = {}

    def model(self) -> Model:
        links = ElementTree.parse(self._open("_rels/.rels")).getroot()
        targets = (link.get("Target", "") for link in links if link.get("Type", "").endswith("/3dmodel"))
        root = self._document(name := next(targets, "3D/3dmodel.model")).root
        if (unit := root.get("unit", "millimeter")) not in _METRES:
            raise UnreadableError(f"has the unit '{unit}', which is none of {', '.join(_METRES)}.")
        settings = {file: self._open(file).read() for file in SLICER_FILES if _key(file) in self._members}
        sliced, items = slicer_objects(settings), root.findall("build/item")
        nodes = [
            self._placed(item, name, sliced.get(item.attrib["objectid"], SlicerObject()), None, 0) for item in items
        ]
        if not items and any("gcode" in member for member in self._members):
            raise UnreadableError("holds only a sliced print. Save the project itself, with its meshes.")
        return Model(nodes, _METRES[unit], is_one_thing=sum(bool(node.instances) for node in nodes) < 2)

    def _open(self, name: str) -> IO[bytes]:
        if _key(name) not in self._members:
            raise UnreadableError(f"is damaged, or no 3MF file: it lacks {name}.")
        return self._archive.open(self._members[_key(name)])

    def _document(self, name: str) -> _Document:
        if _key(name) not in self._documents:
            self._documents[_key(name)] = _parsed(self._open(name))
        return self._documents[_key(name)]

    def _placed(self, use: Element, file: str, sliced: SlicerObject, colour: str | None, depth: int) -> Node:
        """`use` is a build item or a component."""
        check_extent(depth)
        file, number, matrix = use.get("path") or file, use.attrib["objectid"], np.eye(4)
        if (key := (_key(file), number, sliced, colour)) not in self._objects:
            self._objects[key] = self._object(file, number, sliced, colour, depth)
        if use.get("transform"):
            matrix[:3] = np.array(use.attrib["transform"].split(), float).reshape(4, 3).T
        return replace(self._objects[key], matrix=matrix)

    def _object(self, file: str, number: str, sliced: SlicerObject, colour: str | None, depth: int) -> Node:
        document = self._document(file)
        if (element := document.resources.get(number)) is None:
            raise UnreadableError(f"is damaged: it places the object {number}, which it does not hold.")
        name, colour = sliced.name or element.get("name", ""), sliced.colour or colour
        if element.get("type") in ("support", "solidsupport"):
            return Node()
        if element.find("booleanshape") is not None or element.find("mesh/beamlattice") is not None:
            raise UnreadableError("holds beam lattices or boolean shapes, which are not read. Export it as a mesh.")
        children = []
        if (rows := element.find("mesh/triangles")) is not None:
            vertices, triangles = document.arrays[element.findall("mesh/vertices")[0]], document.arrays[rows]
            for part in self._solid([part for part in sliced.parts if part.triangles] or [SlicerPart()]):
                chosen = triangles[slice(*part.triangles or (None,))]
                pieces = self._pieces(document, element, vertices, chosen, part.colour or colour)
                children.append(Node(part.name, joined(pieces)))
        by_id = {part.number: part for part in sliced.parts}
        for use in element.iterfind("components/component"):
            for part in self._solid([by_id.get(use.attrib["objectid"], SlicerPart())]):
                child = self._placed(use, file, SlicerObject(), part.colour or colour, depth + 1)
                children.append(replace(child, name=part.name or child.name))
        if len(children) == 1 and children[0].mesh and name and (sliced.name or rows is not None):
            children = [replace(children[0], name="")]  # the object is its one part
        if len(children) == 1 and rows is not None:
            return Node(name, children[0].mesh)
        return Node(name, None, children)

    def _solid(self, parts: Sequence[SlicerPart]) -> Iterator[SlicerPart]:
        for part in parts:
            if part.kind == "negative":
                self._companions.note(
                    f"has the negative part '{part.name}', which is not cut out. Export the result as a mesh."
                )
            elif part.kind == "solid":
                yield part

    def _pieces(
        self, document: _Document, owner: Element, vertices: Array, triangles: Array, colour: str | None
    ) -> Iterator[Mesh | None]:
        """One for each group of colours or texture that the triangles use."""
        groups, first = triangles[:, 3], triangles[:, 4]
        groups = np.where((groups < 0) | (first < 0), int(owner.get("pid") or -1), groups)
        first = np.where(first < 0, int(owner.get("pindex") or 0), first)
        entries = np.where(triangles[:, 4:] < 0, first[:, None], triangles[:, 4:])
        for number in np.unique(groups):
            faces, chosen = triangles[groups == number, :3], entries[groups == number]
            group = document.resources.get(str(number), Element(""))
            if group.tag == "multiproperties":  # its top layer
                layers = group.attrib["pids"].split()
                top = [[*entry.attrib["pindices"].split(), *"0" * len(layers)][len(layers) - 1] for entry in group]
                group, chosen = document.resources[layers[-1]], np.array(top, int)[chosen]
            if texts := [text for entry in group if (text := entry.get("displaycolor") or entry.get("color"))]:
                yield surface_mesh(vertices, faces, colours=np.array(list(map(_colour, texts)))[chosen])
            elif group.tag == "texture2dgroup":
                uv = np.array([[entry.attrib["u"], entry.attrib["v"]] for entry in group], float)
                material = self._textured(document.resources[group.attrib["texid"]])
                yield surface_mesh(vertices, faces, material, uv_sets={0: uv[chosen]})
            else:
                yield surface_mesh(vertices, faces, FileMaterial(_colour(colour) if colour else None))

    def _textured(self, texture: Element) -> FileMaterial | None:
        name = texture.attrib["path"]
        if (picture := self._companions.pixels(self._open(name).read(), name)) is None:
            return None
        wrap = _WRAPS.get(texture.get("tilestyleu", ""), "REPEAT")
        return FileMaterial(maps={"colour": replace(picture_map(picture), wrap=wrap)})


def _parsed(file: IO[bytes]) -> _Document:
    """Without namespaces, as exporters use prefixes that they do not declare. Vertices and triangles go to arrays."""
    builder, parser = ElementTree.TreeBuilder(), expat.ParserCreate()
    arrays: dict[Element, Array] = {}
    numbers = array("d")

    def start(name: str, attributes: dict[str, str]) -> None:
        if keys := _ROWS.get(tag := name.rpartition(":")[2]):
            numbers.extend([float(attributes[key]) for key in keys])
            if tag == "triangle":
                numbers.extend([float(attributes.get(key) or -1) for key in _PROPERTIES])
        else:
            builder.start(tag, {key.rpartition(":")[2]: value for key, value in attributes.items()})

    def end(name: str) -> None:
        if (tag := name.rpartition(":")[2]) not in _ROWS:
            element = builder.end(tag)
            if tag in ("vertices", "triangles"):
                rows = np.array(numbers)
                arrays[element] = rows.reshape(-1, 3) if tag == "vertices" else rows.astype(int).reshape(-1, 7)
                del numbers[:]

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.ParseFile(file)
    root = builder.close()
    return _Document(root, {entry.get("id", ""): entry for entry in root.iterfind("resources/*")}, arrays)


def _key(name: str) -> str:
    """A package's names ignore letter case, and may be percent-encoded."""
    return posixpath.normpath(unquote(name).replace("\\", "/").lstrip("/")).lower()
