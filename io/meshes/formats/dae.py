"""COLLADA, through pycollada."""

import io
import re
from pathlib import Path
from typing import Any

import collada
import numpy as np

from ....core.colour import to_linear
from ....core.geometry.mesh import Mesh
from ..companions import Companions
from ..model import Model, Node, UnreadableError, check_extent, joined
from ..polygons import triangulated
from ..surfaces import FileMaterial, picture_map, surface_mesh


class _Document(collada.Collada):
    """Damage to materials, lights or animations is passed over. Damage to the geometry would lose a part."""

    def _loadGeometry(self) -> None:
        earlier = len(self.errors)
        super()._loadGeometry()
        for error in self.errors[earlier:]:
            raise UnreadableError(f"has geometry that cannot be read ({error}). Export it again, as triangles.")

    def _loadAnimations(self) -> None:
        pass


def read_dae(path: Path, companions: Companions) -> Model:
    # Exporters on Windows print numbers as its C library does: with the locale's comma, and NaN as 1.#IND.
    content = re.sub(rb"1[.,]#(?:IND|QNAN|INF)\d*", b"NaN", path.read_bytes().lstrip())
    content = re.sub(rb">[-+\d\s,eENa]++<", lambda numbers: numbers[0].replace(b",", b"."), content)
    document = _Document(io.BytesIO(content), ignore=[collada.DaeError])
    scene = document.scene or next(iter(document.scenes), None)
    nodes = _Nodes(document, companions)
    unit = document.xmlnode.find("{*}asset/{*}unit")
    metres = 1.0 if unit is None else float(unit.get("meter", "1").replace(",", "."))
    if scene is None:
        return Model([], metres)
    return Model([nodes.node(element, 0) for element in scene.xmlnode.iterfind("{*}node")], metres)


class _Nodes:
    """From the XML itself: pycollada drops an instance whose material is amiss, and a node that it cannot find."""

    def __init__(self, document: Any, companions: Companions) -> None:
        self._document, self._companions = document, companions
        self._elements = {e.get("id"): e for e in document.xmlnode.iterfind(".//{*}node") if e.get("id")}
        self._controllers = {e.get("id"): e[:] for e in document.xmlnode.iterfind(".//{*}controller")}
        self._nodes: dict[Any, Node] = {}
        self._meshes: dict[object, Mesh | None] = {}

    def node(self, element: Any, depth: int) -> Node:
        check_extent(depth)
        if element not in self._nodes:
            matrix, meshes, children = np.eye(4), [], []
            for child in element:
                match str(child.tag).rpartition("}")[2]:
                    case "matrix" | "translate" | "rotate" | "scale" | "lookat":
                        matrix = matrix @ collada.scene.loadNode(self._document, child, {}).matrix
                    case "node":
                        children.append(self.node(child, depth + 1))
                    case "instance_node":
                        children.append(self.node(_target(self._elements, child.get("url")), depth + 1))
                    case "instance_geometry" | "instance_controller":
                        meshes.append(self._mesh(child))
            name = element.get("name") or element.get("id") or ""
            self._nodes[element] = Node(name, joined(meshes), children, matrix)
        return self._nodes[element]

    def _mesh(self, instance: Any) -> Mesh | None:
        url, matrix = instance.get("url"), np.eye(4)
        for _ in self._controllers:  # a skin or a morph stands as it was bound
            for source in self._controllers.get(url.removeprefix("#"), []):
                url = source.get("source", url)
                if bound := source.findtext("{*}bind_shape_matrix"):
                    matrix = matrix @ np.array(bound.split(), float).reshape(4, 4)
        bindings = {e.get("symbol"): e.get("target", "") for e in instance.iterfind(".//{*}instance_material")}
        if (key := (url, tuple(bindings.items()), matrix.tobytes())) not in self._meshes:
            primitives = _target(self._document.geometries, url).primitives
            mesh = joined(self._piece(one, self._material(bindings.get(one.material, ""))) for one in primitives)
            self._meshes[key] = mesh and mesh.transformed(matrix)
        return self._meshes[key]

    def _piece(self, primitive: Any, material: FileMaterial | None) -> Mesh | None:
        if isinstance(primitive, collada.lineset.LineSet) or primitive.vertex is None:
            return None
        corners = primitive.vertex_index.ravel()
        sizes = np.asarray(getattr(primitive, "vcounts", np.full(len(corners) // 3, 3)))
        triangles = triangulated(primitive.vertex.astype(float), corners, sizes)[0]

        def by_corner(semantic: str) -> Any:
            for offset, _, _, _, source in primitive.sources.get(semantic, []):
                return source.data[primitive.index.reshape(len(corners), -1)[:, offset][triangles]].astype(float)
            return None

        uv, colours = by_corner("TEXCOORD"), by_corner("COLOR")
        is_textured = material and material.maps and uv is not None
        if not is_textured and colours is not None and (colours[..., :3] < 1).any():
            material, colours = None, to_linear(np.clip(colours[..., :3], 0, 1))
        else:
            colours = None
        uv_sets: dict[int | str, Any] = {0: uv[..., :2]} if is_textured else {}
        return surface_mesh(primitive.vertex, corners[triangles], material, by_corner("NORMAL"), colours, uv_sets)

    def _material(self, url: str) -> FileMaterial | None:
        material = self._document.materials.get(url.removeprefix("#"))
        diffuse = material and material.effect.diffuse
        if isinstance(diffuse, collada.material.Map):
            picture = self._companions.picture(diffuse.sampler.surface.image.path or "")
            return None if picture is None else FileMaterial(maps={"colour": picture_map(picture)})
        return FileMaterial(to_linear(np.clip(diffuse[:3], 0, 1))) if isinstance(diffuse, tuple) else None


def _target(by_id: Any, url: str) -> Any:
    if (found := by_id.get(url.removeprefix("#"))) is None:
        raise UnreadableError(f"places {url}, which it does not hold as a mesh. Export it again, as one file.")
    return found
