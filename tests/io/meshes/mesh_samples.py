"""Small mesh files of each format, and measures of what is read from them."""

import base64
import io
import json
import zipfile

import numpy as np
import trimesh
from PIL import Image

from partsynth.core.geometry.mesh import area_vectors
from partsynth.core.geometry.transforms import apply

BOX = trimesh.creation.box(bounds=[[0, 0, 0], [10, 20, 30]])
CHANNEL = [(0, 0), (60, 0), (60, 50), (50, 50), (50, 10), (10, 10), (10, 50), (0, 50)]
SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], float)
SQUARE_UV = np.array([[0, 1], [1, 1], [1, 0], [0, 0]], float)  # glTF's, with v down


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def png(rows):
    Image.fromarray(np.array(rows, np.uint8)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def area_mm2(mesh):
    return 1e6 * np.linalg.norm(area_vectors(mesh.triangles_m), axis=1).sum()


def boxes_mm(source):
    """Each placed part's lowest and highest corner, by its path."""
    boxes = {}
    for part in source.walk():
        if part.product.mesh:
            assert np.allclose(part.assembly_from_product[:3, :3] @ part.assembly_from_product[:3, :3].T, np.eye(3))
            points = 1000 * apply(part.assembly_from_product, part.product.mesh.vertices_m)
            boxes[part.path] = np.round([*points.min(axis=0), *points.max(axis=0)], 2).tolist()
    return boxes


def prism(outline, height):
    n = len(outline)
    sides = [[k, (k + 1) % n, n + (k + 1) % n, n + k] for k in range(n)]
    return [(*xy, z) for z in (0, height) for xy in outline], [list(range(n))[::-1], list(range(n, 2 * n)), *sides]


def obj_text(corners, faces):
    lines = [f"v {x} {y} {z}" for x, y, z in corners]
    return "\n".join([*lines, *("f " + " ".join(str(k - len(corners)) for k in face) for face in faces), ""])


def data_uri(content):
    return "data:application/octet-stream;base64," + base64.b64encode(content).decode()


def gltf(path, arrays, meshes, nodes, **top):
    """Each array is the accessor of its number. Nodes that are no child are the scene."""
    blobs = [np.asarray(array, "<f4").tobytes() for array in arrays]
    inner = {child for node in nodes for child in node.get("children", [])}
    tree = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [k for k in range(len(nodes)) if k not in inner]}],
        "nodes": nodes,
        "meshes": [{"primitives": [primitive]} for primitive in meshes],
        "buffers": [{"byteLength": len(blob), "uri": data_uri(blob)} for blob in blobs],
        "bufferViews": [{"buffer": k, "byteLength": len(blob)} for k, blob in enumerate(blobs)],
        "accessors": [
            {"bufferView": k, "componentType": 5126, "count": len(array), "type": f"VEC{len(array[0])}"}
            for k, array in enumerate(arrays)
        ],
    }
    return write(path, json.dumps(tree | top))


def three_mf_mesh(*shapes, properties=""):
    whole = trimesh.util.concatenate(shapes)
    corners = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in whole.vertices)
    faces = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}" {properties}/>' for a, b, c in whole.faces)
    return f"<mesh><vertices>{corners}</vertices><triangles>{faces}</triangles></mesh>"


def three_mf_model(resources, items="", unit="millimeter"):
    spaces = "http://schemas.microsoft.com/3dmanufacturing"
    return (
        f'<model unit="{unit}" xmlns="{spaces}/core/2015/02" xmlns:p="{spaces}/production/2015/06" '
        f'xmlns:m="{spaces}/material/2015/02"><resources>{resources}</resources><build>{items}</build></model>'
    )


def three_mf(path, model, others=None):
    kind = "http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel"
    links = f'<Relationships><Relationship Target="/3D/Main.model" Type="{kind}"/></Relationships>'
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {"_rels/.rels": links, "3D/main.model": model, **(others or {})}.items():
            archive.writestr(name, content)
    return path


def collada(path, nodes, library="", metres="0.01"):
    """Its geometry is the channel, 5 high, with one polygon for each end."""
    corners, faces = prism(CHANNEL, 5)
    numbers, indices = " ".join(map(str, np.ravel(corners))), " ".join(map(str, np.concatenate(faces)))
    axes = "".join(f'<param name="{axis}" type="float"/>' for axis in "XYZ")
    return write(
        path,
        f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
        <asset><unit meter="{metres}"/><up_axis>Y_UP</up_axis></asset>
        <library_effects><effect id="e"><profile_COMMON><technique sid="t"><lambert><diffuse><color>1 0 0 1</color>
        </diffuse></lambert></technique></profile_COMMON></effect></library_effects>
        <library_materials><material id="red"><instance_effect url="#e"/></material></library_materials>
        <library_geometries><geometry id="g"><mesh><source id="s"><float_array id="a" count="48">{numbers}</float_array>
        <technique_common><accessor source="#a" count="16" stride="3">{axes}</accessor></technique_common></source>
        <vertices id="v"><input semantic="POSITION" source="#s"/></vertices>
        <polylist count="10" material="paint"><input semantic="VERTEX" source="#v" offset="0"/>
        <vcount>{" ".join(str(len(face)) for face in faces)}</vcount><p>{indices}</p></polylist></mesh></geometry>
        </library_geometries><library_nodes>{library}</library_nodes>
        <library_visual_scenes><visual_scene id="w">{nodes}</visual_scene></library_visual_scenes>
        <scene><instance_visual_scene url="#w"/></scene></COLLADA>""",
    )
