"""Gives each face of a part the material that the recipe states for it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import accumulate
from typing import Any

import numpy as np

from ..core.colour import as_hex, from_hex, to_srgb
from ..core.errors import InputError, suggestion
from ..core.geometry.mesh import Mesh
from ..core.geometry.shading import connected_faces, welded_vertices
from ..core.geometry.transforms import MM_PER_M, Array
from ..core.parts import Library, Part, Placed, Stated
from ..core.portable.names import folded
from ..core.source import Source
from ..recipe.material_names import CLEAR
from ..recipe.realism import MaterialSettings

_Choice = Mapping[str, Any]
_SAME_COLOUR = 2.5 / 255
_FURTHEST_FROM_A_FACE = 0.1  # of the part's size


class StatedMaterials:
    """by_face wins over by_colour, that over by_part, and that over by_class. Within each, the last entry wins."""

    def __init__(self, settings: MaterialSettings, source: Source, class_names: Mapping[int, str]) -> None:
        self._settings, self._class_names = settings, class_names
        self._sub_assemblies = {component.product.name: component for component in source.walk() if component.children}
        self._made: dict[tuple[Part, tuple[str, ...]], Part] = {}
        self._used: set[tuple[str, str]] = set()
        self._names: dict[str, None] = {}
        self._colours: dict[str, None] = {}

    def on_library(self, library: Library) -> Library:
        assembly, first_use = self.on_bodies(library.assembly), dict[Part, Part]()
        for before, after in zip(library.assembly, assembly, strict=True):
            first_use.setdefault(before.part, after.part)
        parts = tuple(first_use.get(part) or self._on_part(part, "") for part in library.parts)
        return replace(library, parts=parts, assembly=assembly)

    def on_bodies(self, bodies: Sequence[Placed]) -> tuple[Placed, ...]:
        return tuple(replace(body, part=self._on_part(body.part, body.path)) for body in bodies)

    def check_all_are_used(self) -> None:
        for key in ("by_part", "by_face", "by_colour"):
            for name in getattr(self._settings, key):
                if self._settings.enabled and (key, name) not in self._used:
                    raise InputError(f"materials.{key}: {self._not_found(key, name)}")

    def _not_found(self, key: str, name: str) -> str:
        if key != "by_colour":
            return f"there is no class, part or scenery '{name}'. {suggestion(name, self._names)}"
        found = f"They have {', '.join(list(self._colours)[:20])}." if self._colours else "The files have no colours."
        return f"no face has the colour {name}. {found}"

    def _on_part(self, part: Part, path: str) -> Part:
        settings, class_name = self._settings, self._class_names.get(part.category_id, "")
        in_class = settings.by_class.get(class_name)
        if not (settings.enabled and (in_class or settings.by_part or settings.by_colour or settings.by_face)):
            return part
        names = {part.name, class_name, *_names_in(path)} - {""}
        whole, by_face = self._matching("by_part", names), self._matching("by_face", names)
        if (key := (part, (*whole, "", *by_face))) not in self._made:
            layers: list[tuple[Any, _Choice]] = [(slice(None), in_class or {})]
            layers += [(slice(None), settings.by_part[name]) for name in whole]
            layers += [*self._inner_parts(part, whole), *self._coloured_faces(part.mesh)]
            layers += [_at_point(part, name, entry) for name in by_face for entry in settings.by_face[name]]
            self._made[key] = _layered(part, layers)
        return self._made[key]

    def _matching(self, key: str, names: set[str]) -> list[str]:
        if not (selectors := getattr(self._settings, key)):
            return []
        self._names |= dict.fromkeys(sorted(names))
        loose = [folded(name) for name in names]
        found = [text for text in selectors if any(_matches(folded(text), name) for name in loose)]
        self._used.update((key, text) for text in found)
        return found

    def _inner_parts(self, part: Part, whole: Sequence[str]) -> Iterator[tuple[slice, _Choice]]:
        """A sub-assembly's mesh is those of its parts, one after the other."""
        component = self._sub_assemblies.get(part.name)
        leaves = [(leaf, leaf.product.mesh) for leaf in (component.walk() if component else ()) if leaf.product.mesh]
        ends = list(accumulate((len(mesh.faces) for _, mesh in leaves), initial=0))
        if ends[-1] == len(part.mesh.faces):
            for (leaf, _), start, end in zip(leaves, ends, ends[1:], strict=False):
                found = self._matching("by_part", {leaf.product.name, *_names_in(leaf.path)})
                yield from ((slice(start, end), self._settings.by_part[name]) for name in found if name not in whole)

    def _coloured_faces(self, mesh: Mesh) -> Iterator[tuple[Array, _Choice]]:
        if mesh.colours is None or not self._settings.by_colour or mesh.is_patterned:
            return
        colours = to_srgb(mesh.colours[mesh.faces[:, 0]])
        self._colours |= dict.fromkeys(as_hex(255 * colour) for colour in np.unique(colours, axis=0))
        for name, choice in self._settings.by_colour.items():
            if (faces := np.abs(colours - from_hex(name)).max(axis=1) < _SAME_COLOUR).any():
                self._used.add(("by_colour", name))
                yield faces, choice


def _matches(selector: str, name: str) -> bool:
    """A part's own name may hold brackets, which are no glob."""
    return selector == name or fnmatchcase(name, selector)


def _names_in(path: str) -> set[str]:
    """The paths and names of a part and of the sub-assemblies that hold it."""
    steps = path.split("/")
    paths = ("/".join(steps[: count + 1]) for count in range(len(steps)))
    return {*paths, *steps, *(re.sub(r"_\d+$", "", step) for step in steps)}


def _at_point(part: Part, name: str, entry: _Choice) -> tuple[Array, _Choice]:
    from trimesh.triangles import closest_point  # trimesh loads slowly

    key, mesh = "face_at_mm" if "face_at_mm" in entry else "body_at_mm", part.mesh
    point = np.divide(entry[key], MM_PER_M) - part.centre_in_part_m
    triangles = (mesh.triangles_m - point) / part.size_m
    gaps = np.linalg.norm(closest_point(triangles, np.zeros((len(triangles), 3))), axis=1)
    is_within = key == "body_at_mm" and (np.abs(point) <= mesh.bounds_m[1]).all()
    if np.nanmin(gaps) > _FURTHEST_FROM_A_FACE and not is_within:
        low, high = np.round((mesh.bounds_m + part.centre_in_part_m) * MM_PER_M, 1).tolist()
        raise InputError(
            f"materials.by_face: {list(entry[key])} is not on '{name}', which reaches from {low} to {high} mm."
        )
    # Vertices are split where faces meet, and shared within a face.
    pieces = connected_faces(mesh.faces if key == "face_at_mm" else welded_vertices(mesh.vertices_m)[mesh.faces])
    return pieces == pieces[np.nanargmin(gaps)], {name: value for name, value in entry.items() if name != key}


def _layered(part: Part, layers: Sequence[tuple[Any, _Choice]]) -> Part:
    choices, numbers = [choice for _, choice in layers], np.zeros(len(part.mesh.faces), np.int64)
    for faces, choice in layers:
        numbers[faces] = choices.index(choice)
    shown, numbers = np.unique(numbers, return_inverse=True)
    choices = [choices[number] for number in shown]
    materials = tuple(Stated(one, one.get("family") in CLEAR and not one.get("refract")) for one in choices)
    return replace(part, materials=materials, face_materials=numbers if choices[1:] else None) if any(choices) else part
