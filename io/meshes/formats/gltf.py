"""glTF and GLB. Blender decodes the geometry from a copy without materials or motion; the materials are read here."""

import base64
import hashlib
import json
import re
import struct
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ....core.geometry.mesh import Quantity, Wrap
from ....core.geometry.transforms import Array
from ..companions import Companions
from ..model import MAX_TRIANGLES, Model, UnreadableError, check_extent
from ..surfaces import FileMaterial, Map, picture_map, uv_matrix
from .blender_import import Blender, imported_nodes
from .draco import decompress, view_bytes

_KEPT = ("asset", "accessors", "bufferViews", "buffers", "meshes", "nodes", "skins")
_GEOMETRY_EXTENSIONS = ("draco", "meshopt", "instancing", "quantization")
_INSTANCING = "EXT_mesh_gpu_instancing"
_WRAPS: dict[int, Wrap] = {33071: "EXTEND", 33648: "MIRROR"}
_FLIP_V = np.array([[1, 0, 0], [0, -1, 1], [0, 0, 1]])  # glTF's v runs down the picture
_MATT = 0.9


def read_gltf(path: Path, companions: Companions, blender: Blender) -> Model:
    tree, binary = _unpacked(path.read_bytes())
    if not str(tree["asset"]["version"]).startswith("2"):
        raise UnreadableError("is glTF 1, which is not read. Export it as glTF 2.")
    listed = enumerate(tree.get("buffers", []))
    buffers = [_buffer(entry, binary if number == 0 else b"", companions) for number, entry in listed]
    for image in tree.get("images", []):  # in the file's order, on which a dataset's hash of its source rests
        if not image.get("uri", "data:").startswith("data:") and (found := companions.locate(image["uri"])):
            companions.add(found)
    if not tree.get("meshes"):
        return Model([], 1.0)
    decompress(tree, buffers)
    files = {f"{number}.bin": content for number, content in enumerate(buffers)}
    files["geometry.gltf"] = json.dumps(_geometry(tree, buffers)).encode()
    digest = b"".join(hashlib.sha256(content).digest() for content in files.values())
    materials = _Materials(tree, buffers, companions)

    def name_of(written: str) -> str:
        entry = _entry(tree, written) or {}
        return str(entry.get("name") or (tree["meshes"][entry["mesh"]].get("name", "") if "mesh" in entry else ""))

    stored = blender.imported_copy(files, digest)
    material_of = cache(lambda number: materials.read(stored.listing["materials"][number]["name"]))
    return Model(imported_nodes(stored, material_of, name_of), 1.0)


def _entry(tree: Any, written_name: str) -> Any:
    """The file's node, mesh or material that `_geometry` gave this name. None for one that Blender added."""
    kind, _, number = written_name.partition(".")[0].partition(" ")
    return tree[kind][int(number)] if kind in ("nodes", "meshes", "materials") else None


def _unpacked(content: bytes) -> tuple[Any, bytes]:
    if not content.startswith(b"glTF"):
        return _parsed(content), b""
    version, total, length = struct.unpack_from("<3I", content, 4)
    if total > len(content):
        raise UnreadableError("is cut short.")
    return _parsed(content[20 : 20 + length].rstrip(b"\0")), content[28 + length : total] * (version == 2)


def _parsed(text: bytes) -> Any:
    """glTF allows 12.0 for an index or a count."""
    return json.loads(text, parse_float=lambda word: int(word[:-2]) if re.fullmatch(r"\d+\.0", word) else float(word))


def _buffer(entry: Any, binary: bytes, companions: Companions) -> bytes:
    if not (uri := entry.get("uri")):
        return binary
    if uri.startswith("data:"):
        content = base64.b64decode(uri.partition(",")[2])
    elif path := companions.locate(uri):
        content = companions.add(path).read_bytes()
    else:
        raise UnreadableError(f"refers to {uri}, which is missing.")
    if len(content) < entry["byteLength"]:
        raise UnreadableError(f"is cut short: {uri[:80]} has {len(content):,} of its {entry['byteLength']:,} bytes.")
    return content


def _geometry(tree: Any, buffers: list[bytes]) -> dict[str, Any]:
    """The scene that the file shows, at rest. All is named by its number, as Blender changes names that occur twice."""
    copy = json.loads(json.dumps({key: tree[key] for key in _KEPT if key in tree} | {"buffers": []}))
    nodes = copy.setdefault("nodes", [{"mesh": number} for number in range(len(copy["meshes"]))])
    inner = {child for node in nodes for child in node.get("children", [])}
    scenes = tree.get("scenes") or [{"nodes": [number for number in range(len(nodes)) if number not in inner]}]
    roots = scenes[tree.get("scene", 0)].get("nodes", [])
    shown, level, depth, instances = set[int](), set(roots), 0, 0
    while level := {
        n for n in level if nodes[n].get("extensions", {}).get("KHR_node_visibility", {}).get("visible", True)
    }:
        shown |= level
        level = {child for number in level for child in nodes[number].get("children", [])}
        check_extent(depth := depth + 1)
    for number, node in enumerate(nodes):
        node.pop("camera", None)
        node["extensions"] = {key: value for key, value in node.get("extensions", {}).items() if key == _INSTANCING}
        if number not in shown:
            nodes[number] = {key: value for key, value in node.items() if key not in ("mesh", "skin", "extensions")}
        attributes = node["extensions"].get(_INSTANCING, {}).get("attributes", {})
        instances += max((copy["accessors"][index]["count"] for index in attributes.values()), default=1)
    check_extent(instances=instances)
    if any(accessor["count"] > 3 * MAX_TRIANGLES for accessor in copy.get("accessors", [])):
        raise UnreadableError(f"has more than {MAX_TRIANGLES:,} triangles. Simplify it.")
    for kind in ("nodes", "meshes"):
        for number, entry in enumerate(copy[kind]):
            entry["name"] = f"{kind} {number}"
    for node in nodes:
        if "mesh" in node and node["extensions"]:  # Blender names instances after their mesh, and each is a part
            copy["meshes"].append(copy["meshes"][node["mesh"]] | {"name": node["name"]})
            node |= {"mesh": len(copy["meshes"]) - 1, "name": "instances"}
    if not any("meshopt" in name for name in tree.get("extensionsRequired", [])):
        for view in copy.get("bufferViews", []):
            view.pop("extensions", None)  # the file has the same data uncompressed
    for primitive in (primitive for mesh in copy["meshes"] for primitive in mesh["primitives"]):
        primitive.get("extensions", {}).pop("KHR_materials_variants", None)
    for number, (entry, content) in enumerate(zip(tree.get("buffers", []), buffers, strict=True)):
        copy["buffers"].append(entry | {"uri": f"{number}.bin"} if content else entry)
    for key in ("extensionsUsed", "extensionsRequired"):
        copy[key] = [name for name in tree.get(key, []) if any(word in name for word in _GEOMETRY_EXTENSIONS)]
    materials = [{"name": f"materials {number}"} for number in range(len(tree.get("materials", [])))]
    return copy | {"materials": materials, "scenes": [{"nodes": roots}], "scene": 0}


class _Materials:
    def __init__(self, tree: Any, buffers: list[bytes], companions: Companions) -> None:
        self._tree, self._buffers, self._companions = tree, buffers, companions

    def read(self, written_name: str) -> FileMaterial | None:
        if (entry := _entry(self._tree, written_name)) is None:
            return None
        extensions = entry.get("extensions", {})
        pbr, glass = entry.get("pbrMetallicRoughness", {}), extensions.get("KHR_materials_transmission", {})
        if older := extensions.get("KHR_materials_pbrSpecularGlossiness"):
            pbr = {"baseColorFactor": older.get("diffuseFactor"), "baseColorTexture": older.get("diffuseTexture")}
            pbr |= {"metallicFactor": 0, "roughnessFactor": 1 - older.get("glossinessFactor", 1)}
        roughness, packed_map = pbr.get("roughnessFactor", 1), pbr.get("metallicRoughnessTexture")
        # By default a material is a wholly matt metal. CAD exporters and scanners leave it so, and mean no metal.
        is_stated = packed_map or "metallicFactor" in pbr or roughness < _MATT
        values: dict[Quantity, float] = {"transmission": glass.get("transmissionFactor", 0)}
        if is_stated and "KHR_materials_unlit" not in extensions:
            values |= {"metalness": pbr.get("metallicFactor", 1), "roughness": roughness}
        values["ior"] = extensions.get("KHR_materials_ior", {}).get("ior") or 1.5
        maps: dict[Quantity, Map | None] = {
            "colour": self._map(pbr.get("baseColorTexture"), None),
            "roughness": self._map(packed_map, 1) if values.get("roughness") else None,
            "metalness": self._map(packed_map, 2) if values.get("metalness") else None,
            "transmission": self._map(glass.get("transmissionTexture"), 0),
        }
        colour = np.array((pbr.get("baseColorFactor") or [1, 1, 1])[:3], float)
        values = {name: float(value) for name, value in values.items()}
        return FileMaterial(colour, values, {name: found for name, found in maps.items() if found})

    def _map(self, use: Mapping[str, Any] | None, channel: int | None) -> Map | None:
        if not use:
            return None
        texture = self._tree["textures"][use["index"]]
        sources = [entry["source"] for entry in (texture, *texture.get("extensions", {}).values()) if "source" in entry]
        if not sources or (picture := self._picture(sources[0])) is None:
            return None
        moved = use.get("extensions", {}).get("KHR_texture_transform", {})
        matrix = uv_matrix(moved.get("scale", [1, 1]), -moved.get("rotation", 0), moved.get("offset", [0, 0]))
        sampler = self._tree["samplers"][texture["sampler"]] if "sampler" in texture else {}
        wraps = {_WRAPS.get(sampler.get(key, 0), "REPEAT") for key in ("wrapS", "wrapT")}
        return replace(
            picture_map(picture, channel),
            uv_set=moved.get("texCoord", use.get("texCoord", 0)),
            matrix=(_FLIP_V @ np.vstack([matrix, [0, 0, 1]]) @ _FLIP_V)[:2],
            wrap=max(wraps),  # Cycles has one for both directions, and clamping is the least missed
        )

    def _picture(self, number: int) -> Array | None:
        image = self._tree["images"][number]
        if "bufferView" in image:
            content = view_bytes(self._tree, self._buffers, image["bufferView"])
        elif image["uri"].startswith("data:"):
            content = base64.b64decode(image["uri"].partition(",")[2])
        else:
            return self._companions.picture(image["uri"])
        return self._companions.pixels(content, image.get("name") or f"image {number}")
