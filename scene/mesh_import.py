"""The task of a child Blender: importing glTF, FBX or USD files, and saving them as arrays for blender_import.py.

It undoes the importers' turn to z up and their scaling, so that all is in the file's axes and unit.
"""

import hashlib
import json
import os
import re
import struct
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..process.parent import Parent

_FROM_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
_COUNTER = re.compile(r"\.\d{3,}$")  # which Blender adds to a name that occurs twice
_VALUES = {"metalness": "Metallic", "roughness": "Roughness", "transmission": "Transmission Weight"}
_CHANNELS = {"Red": 0, "Green": 1, "Blue": 2, "Alpha": 3}


class RefusalError(Exception):
    """Its message goes on from the file's name."""


class _Export:
    """The open file's visible meshes. `file_from_world` is for places, and `file_from_data` for meshes."""

    def __init__(self, path: Path, most_instances: int) -> None:
        self.path, self.kind, self.most_instances = path, path.suffix.lower()[1:4], most_instances
        self.file_from_world, self.file_from_data = np.eye(4), np.eye(4)
        self.name_of: Callable[[str], str] = lambda name: _COUNTER.sub("", name)
        self.listing: dict[str, Any] = {"nodes": [], "meshes": [], "materials": [], "layers": {}}
        self.stated_textures: dict[str, str] = {}  # by material: the USD importer forgets those that it cannot find
        self._arrays: dict[str, Any] = {}
        self._numbers: dict[object, int] = {}
        self._nodes: dict[Any, dict[str, Any]] = {}

    def check_count(self, instances: int) -> None:
        if instances > self.most_instances:
            raise RefusalError(f"has more than {self.most_instances:,} part instances.")

    def save(self, out: Path) -> None:
        for count, instance in enumerate(bpy.context.evaluated_depsgraph_get().object_instances):
            item: Any = instance.object
            owner: Any = (instance.parent if instance.is_instance else item).original  # type: ignore[union-attr]
            self.check_count(count // 3)  # not all are parts
            if item.type != "MESH" or owner.hide_render:
                continue
            if instance.is_instance:
                node = self._new_node(item.name, instance.matrix_world, self._node(owner)["children"])
            else:
                node = self._node(owner)
            node["mesh"] = self._mesh(item)
        listing = np.frombuffer(json.dumps(self.listing).encode(), np.uint8)
        np.savez(out, listing=listing, **self._arrays)

    def _node(self, item: Any) -> dict[str, Any]:
        if item not in self._nodes:
            siblings = self._node(item.parent)["children"] if item.parent else self.listing["nodes"]
            self._nodes[item] = self._new_node(item.name, item.matrix_world, siblings)
        return self._nodes[item]

    def _new_node(self, name: str, world: Any, siblings: list[Any]) -> dict[str, Any]:
        matrix = self.file_from_world @ np.array(world) @ self.file_from_data.T
        siblings.append({"name": self.name_of(name), "matrix": matrix.tolist(), "mesh": None, "children": []})
        return siblings[-1]

    def _keep(self, array: Any) -> str:
        """Under a hash, so that an array that occurs twice is kept once."""
        name = hashlib.sha256(array.tobytes() + f"{array.shape}{array.dtype}".encode()).hexdigest()
        self._arrays[name] = array
        return name

    def _listed(self, kind: str, key: object, make: Callable[[], Any]) -> int:
        if (kind, key) not in self._numbers:
            self.listing[kind].append(make())
            self._numbers[kind, key] = len(self.listing[kind]) - 1
        return self._numbers[kind, key]

    def _mesh(self, item: Any) -> int:
        materials = [slot.material and slot.material.original for slot in item.material_slots]
        return self._listed("meshes", (item.data.as_pointer(), *materials), lambda: self._read(item.data, materials))

    def _read(self, data: Any, materials: list[Any]) -> dict[str, Any]:
        corners, turn = _array(data.loop_triangles, "loops", 3, np.int32), self.file_from_data[:3, :3].T.astype("f4")
        faces = _array(data.loop_triangles, "vertices", 3, np.int32)
        colours = normals = None
        if paint := next(iter(data.color_attributes), None):
            colours = self._keep(_array(paint.data, "color", 4)[faces if paint.domain == "POINT" else corners, :3])
        if data.has_custom_normals:
            normals = self._keep((_array(data.corner_normals, "vector", 3) @ turn)[corners])
        return {
            "vertices": self._keep(_array(data.vertices, "co", 3) @ turn),
            "faces": self._keep(faces),
            "slots": self._keep(_array(data.loop_triangles, "material_index", 1, np.int32).ravel()),
            "normals": normals,
            "colours": colours,
            "uv": {layer.name: self._keep(_array(layer.uv, "vector", 2)[corners]) for layer in data.uv_layers},
            "materials": [
                used and self._listed("materials", used, partial(self._material, used)) for used in materials
            ],
        }

    def _material(self, material: Any) -> dict[str, Any]:
        entry = {"name": material.name, "colour": material.diffuse_color[:3], "values": {}, "maps": {}}
        nodes = material.node_tree.nodes if material.node_tree else []
        entry["painted"] = self.kind == "glt" or any(node.type in ("ATTRIBUTE", "VERTEX_COLOR") for node in nodes)
        if shader := next((node for node in nodes if node.type == "BSDF_PRINCIPLED"), None):
            # FBX has a Phong model's reflection, which the importer takes for metalness.
            for name, key in ({"colour": "Base Color"} | ({} if self.kind == "fbx" else _VALUES)).items():
                socket = shader.inputs[key]
                if found := self._map(socket, None if name == "colour" else 0, material):
                    entry["maps"][name] = found
                if name == "colour":
                    entry["colour"] = None if socket.is_linked else socket.default_value[:3]
                elif found or not socket.is_linked:
                    entry["values"][name] = 1.0 if found else socket.default_value
        return entry

    def _map(self, socket: Any, channel: int | None, material: Any) -> dict[str, Any] | None:
        links = _upstream(socket)
        texture = next((link.from_node for link in links if link.from_node.type == "TEX_IMAGE"), None)
        stated = self.stated_textures.get(self.name_of(material.name)) if channel is None else None
        if not texture or not (texture.image or stated):
            return None
        if channel is not None:
            channel = next((_CHANNELS[k.from_socket.name] for k in links if k.from_socket.name in _CHANNELS), 0)
        before = {link.from_node.type: link.from_node for link in _upstream(texture.inputs["Vector"])}
        moved = {item.name: item.default_value[:] for item in before["MAPPING"].inputs} if "MAPPING" in before else {}
        image, packed = texture.image, texture.image and texture.image.packed_file
        return {
            "file": _relative(Path(bpy.path.abspath(image.filepath)), self.path.parent) if image else stated,
            "packed": packed and self._keep(np.frombuffer(packed.data, np.uint8)),
            "channel": channel,
            "uv": before["UVMAP"].uv_map if "UVMAP" in before else None,
            "scale": moved.get("Scale", (1, 1))[:2],
            "angle": moved.get("Rotation", (0, 0, 0))[2],
            "offset": moved.get("Location", (0, 0))[:2],
            "wrap": texture.extension.replace("CLIP", "EXTEND"),
        }


def _upstream(socket: Any) -> list[Any]:
    """The links that lead to it, each followed by those that lead to its node."""
    links = []
    for link in socket.links:
        links += [link, *(earlier for inlet in link.from_node.inputs for earlier in _upstream(inlet))]
    return links


def _array(items: Any, name: str, width: int, kind: Any = np.float32) -> Any:
    values = np.empty((len(items), width), kind)
    items.foreach_get(name, values.ravel())
    return values


def _relative(file: Path, folder: Path) -> str:
    """The cache serves the same file wherever it lies."""
    return Path(os.path.relpath(file, folder) if file.anchor == folder.anchor else file).as_posix()


def _import_gltf(export: _Export) -> None:
    bpy.ops.import_scene.gltf(filepath=str(export.path), disable_bone_shape=True, guess_original_bind_pose=False)
    export.file_from_world = export.file_from_data = _FROM_Z_UP


def _import_fbx(export: _Export) -> None:
    # Validating would delete a face that reaches round a hole, as it meets a vertex twice.
    bpy.ops.wm.fbx_import(filepath=str(export.path), use_anim=False, use_custom_props=False, validate_meshes=False)
    content = export.path.read_bytes()

    def setting(name: str, usual: float) -> float:
        """The importer does not tell which axes and unit it found."""
        if text := re.search(rb'"%b",(?:\s*"[^"]*",)+\s*([-+.\deE]+)' % name.encode(), content):
            return float(text[1])
        binary = re.search(rb"\0%b(?:S.\0\0\0[\w+]*?)+?(?:I(.\0\0\0|\xff{4})|D(.{8}))" % name.encode(), content, re.S)
        return usual if not binary else struct.unpack(*(("<i", binary[1]) if binary[1] else ("<d", binary[2])))[0]

    export.listing["metres_per_unit"] = metres = setting("UnitScaleFactor", 1) / 100
    export.file_from_world = np.diag([0.0, 0, 0, 1])
    for column, (axis, usual, sign) in enumerate([("CoordAxis", 0, 1), ("FrontAxis", 2, -1), ("UpAxis", 1, 1)]):
        export.file_from_world[int(setting(axis, usual)), column] = sign * setting(f"{axis}Sign", 1) / metres
    ends = re.finditer(rb'\.\d{3,}(?=\x00\x01|")', content)
    stated = b"\n".join(content[max(end.start() - 80, 0) : end.end()] for end in ends) + b"\n"
    export.name_of = lambda name: name if name.encode()[-80:] + b"\n" in stated else _COUNTER.sub("", name)


def _import_usd(export: _Export) -> None:
    if not bpy.app.build_options.usd:  # type: ignore[attr-defined]
        raise RefusalError("cannot be read, as this build of Blender has no USD. Use one from blender.org.")
    bpy.utils.expose_bundled_modules()
    from pxr import Usd, UsdGeom, UsdShade

    stage = Usd.Stage.Open(str(export.path))
    for error in stage.GetCompositionErrors():
        raise RefusalError(f"refers to something that is missing or damaged: {str(error).splitlines()[0]}")
    prims = list(islice(stage.Traverse(Usd.TraverseInstanceProxies()), 20 * export.most_instances))
    instancers = [UsdGeom.PointInstancer(prim) for prim in prims if prim.IsA(UsdGeom.PointInstancer)]
    start = stage.GetStartTimeCode()
    export.check_count(sum(p.IsA(UsdGeom.Gprim) for p in prims) + sum(i.GetInstanceCount(start) for i in instancers))
    export.check_count(len(prims) // 10)
    # A layer inside a package is named as package.usdz[layer.usdc].
    names = {re.sub(r"(?i)(?<=\.usdz)\[.*\]$", "", layer.realPath) for layer in stage.GetUsedLayers()}
    for file in map(Path, sorted(filter(None, names))):
        if not file.samefile(export.path):
            digest = hashlib.sha256(file.read_bytes()).hexdigest()
            export.listing["layers"][_relative(file, export.path.parent)] = digest
    export.listing["metres_per_unit"] = float(stage.GetMetadata("metersPerUnit"))
    if UsdGeom.GetStageUpAxis(stage) == "Y":
        export.file_from_world = _FROM_Z_UP
    for prim in prims:
        if (colour := UsdShade.Shader(prim).GetInput("diffuseColor")) and (sources := colour.GetConnectedSources()[0]):
            file = UsdShade.Shader(sources[0].source.GetPrim()).GetInput("file")
            for asset in filter(None, (value.Get() for value in file.GetValueProducingAttributes())) if file else ():
                owner = prim
                while owner and not owner.IsA(UsdShade.Material):
                    owner = owner.GetParent()
                export.stated_textures[owner.GetName() if owner else ""] = asset.path
    left_out: Any = dict.fromkeys(("import_cameras", "import_curves", "import_lights", "import_volumes"), False)
    bpy.ops.wm.usd_import(filepath=str(export.path), apply_unit_conversion_scale=False, **left_out)
    bpy.context.scene.frame_set(int(start))


def _problem(error: Exception) -> str:
    if "_bridge" in str(error):  # the library through which the importer decompresses
        return "has compressed meshes, which this build of Blender cannot decode. Export it without compression."
    lines = [line.strip() for line in str(error).splitlines() if line.strip() and not line.startswith("Location")]
    return f"is not a readable mesh: it may be cut short ({(lines or [repr(error)])[-1][-300:]})."


def _save(path: Path, out: Path, most_instances: int) -> str | None:
    """Returns any problem, to follow the file's name."""
    export = _Export(path, most_instances)
    try:
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        {"glt": _import_gltf, "fbx": _import_fbx, "usd": _import_usd}[export.kind](export)
        export.save(out)
    except RefusalError as error:
        return str(error)
    except Exception as error:  # the importers raise whatever the damage happens to cause
        return _problem(error)
    return None


def import_files(parent: Parent) -> None:
    parent.answer_orders(_save)
