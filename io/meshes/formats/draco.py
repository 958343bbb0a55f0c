"""glTF's Draco compression, through DracoPy: Blender can decode it as a program, but not as a Python module."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from ....core.geometry.transforms import Array

DRACO = "KHR_draco_mesh_compression"
_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}


def decompress(tree: Any, buffers: list[bytes]) -> None:
    """Puts the decoded arrays into one more buffer, and points `tree`'s primitives at them."""
    primitives = [one for mesh in tree["meshes"] for one in mesh["primitives"] if DRACO in one.get("extensions", {})]
    if not primitives or not find_spec("DracoPy"):
        return
    import DracoPy

    decoded = bytearray()

    def added(like: dict[str, Any], values: Array) -> int:
        content = np.asarray(values, _TYPES[like["componentType"]]).tobytes()
        tree["bufferViews"].append({"buffer": len(buffers), "byteOffset": len(decoded), "byteLength": len(content)})
        tree["accessors"].append(
            like | {"bufferView": len(tree["bufferViews"]) - 1, "byteOffset": 0, "count": len(values)}
        )
        decoded.extend(content + bytes(-len(content) % 4))
        return len(tree["accessors"]) - 1

    for primitive in primitives:
        packed, attributes = primitive["extensions"].pop(DRACO), primitive["attributes"]
        mesh = DracoPy.decode(view_bytes(tree, buffers, packed["bufferView"]))
        for name, number in packed["attributes"].items():
            values = mesh.get_attribute_by_unique_id(number)["data"]
            attributes[name] = added(tree["accessors"][attributes[name]], values)
        if hasattr(mesh, "faces"):  # else it is a point cloud
            primitive |= {"mode": 4, "indices": added({"componentType": 5125, "type": "SCALAR"}, np.ravel(mesh.faces))}
    tree["buffers"].append({"byteLength": len(decoded)})
    buffers.append(bytes(decoded))


def view_bytes(tree: Any, buffers: list[bytes], number: int) -> bytes:
    view = tree["bufferViews"][number]
    return buffers[view["buffer"]][(start := view.get("byteOffset", 0)) : start + view["byteLength"]]
