"""The products of an XCAF document, as it shows them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from OCP.XCAFDoc import XCAFDoc_ShapeTool

from .occ_faces import Colour, Face, Patch, face_colours, faces_of, matrix, tessellate
from .occ_labels import Address, address, components, is_unnamed, name, referred, shape_of

NO_COLOUR = (-1.0, -1.0, -1.0)

type Use = tuple[int, list[list[float]]]


@dataclass(frozen=True)
class Override:
    """Gives a colour to what lies below all the labels of `within` or, without a colour, hides it.

    With `faces` it concerns only these. A default colour is only for what has none.
    """

    within: frozenset[Address]
    faces: frozenset[int] | None = None
    colour: Colour | None = None
    is_default: bool = False


class Products:
    """Each product once for each look that it has, and after all that it uses. Lengths are millimetres."""

    def __init__(self, overrides: Iterable[Override]) -> None:
        self.patches: list[Patch] = []
        self._listed: list[dict[str, Any]] = []
        self._hidden: list[str] = []
        self.tree: dict[str, Any] = {"products": self._listed, "hidden": self._hidden, "references": [], "notes": []}
        overrides = list(overrides)
        self._overrides = _by_label(overrides)
        self._hidden_faces = {key for o in overrides if not (o.within or o.colour) for key in o.faces or ()}
        self._faces: dict[Hashable, list[Face]] = {}
        self._by_overrides: dict[Hashable, int | None] = {}
        self._by_content: dict[Hashable, int] = {}

    def add_roots(self, labels: Sequence[Any]) -> None:
        self.tree["roots"] = [use for label in labels if (use := self._use(label, []))]

    def is_piece(self, label: Any) -> bool:
        """XCAF splits a part that mixes kinds of geometry into unnamed pieces. They are not products."""
        return name(label).startswith("=>") and is_unnamed(referred(label))

    def name_of(self, product: Any) -> str:
        return name(product)

    def meshed(self, faces: list[Any], shapes: list[Any]) -> list[Patch | None]:
        """A patch for each of the faces, which are those of the shapes that show."""
        return tessellate(faces)

    def _use(self, label: Any, inherited: Sequence[Override]) -> Use | None:
        product = referred(label)
        here = {address(label), address(product)}
        found = [*(o for at in sorted(here) for o in self._overrides.get(at, ())), *inherited]  # the outermost is last
        overrides = tuple(dict.fromkeys(replace(o, within=o.within - here) for o in found))
        if any(not (o.within or o.colour) and o.faces is None for o in overrides):
            self._hidden.append(self.name_of(product))
            return None
        if (key := (product.Tag(), overrides)) not in self._by_overrides:
            self._by_overrides[key] = self._define(product, overrides)
        placement = np.eye(4) if product is label else matrix(XCAFDoc_ShapeTool.GetLocation_s(label))
        return None if (number := self._by_overrides[key]) is None else (number, placement.tolist())

    def _define(self, label: Any, overrides: Sequence[Override]) -> int | None:
        pieces, children = list[Any](), list[Any]()
        for child in components(label):
            (pieces if self.is_piece(child) else children).append(child)
        reached, pending = [o for o in overrides if not o.within], _by_label(overrides)
        if not children:
            return self._part(self.name_of(label), [label], reached)
        found = [self._use(child, [*pending.get(address(child), ()), *reached]) for child in children]
        uses = [use for use in found if use] + self._body(f"{self.name_of(label)} body".strip(), pieces, reached)
        if not uses:
            return None
        if (content := (label.Tag(), *(use and use[0] for use in (*found, *uses)))) not in self._by_content:
            self._by_content[content] = len(self._listed)
            self._listed.append({"name": self.name_of(label), "uses": uses})
        return self._by_content[content]

    def _body(self, title: str, pieces: Sequence[Any], overrides: Sequence[Override]) -> list[Use]:
        """What is modelled in an assembly itself."""
        has_faces = any(faces_of(shape_of(piece)) for piece in pieces)
        number = self._part(title, pieces, overrides) if has_faces else None
        return [] if number is None else [(number, np.eye(4).tolist())]

    def _part(self, title: str, labels: Sequence[Any], overrides: Sequence[Override]) -> int | None:
        if (key := tuple(map(address, labels))) not in self._faces:
            self._faces[key] = self._faces_of(labels)
        hidden = {key for o in overrides if not o.colour for key in o.faces or ()}
        faces = [face for face in self._faces[key] if face.key not in hidden and face.key not in self._hidden_faces]
        if len(faces) < len(self._faces[key]):
            self._hidden.append(f"some of {title}" if faces else title)
            if not faces:
                return None
        colours, shape = _colours(faces, overrides), (key, *(face.key for face in faces))
        if (content := (shape, colours)) not in self._by_content:
            self._by_content[content] = len(self._listed)
            first = self._by_content.setdefault(shape, len(self._listed))
            self._listed.append({"name": title, "uses": [], "shape": first, **self._store(faces, colours)})
        return self._by_content[content]

    def _faces_of(self, labels: Sequence[Any]) -> list[Face]:
        faces = [face for label in labels for face in faces_of(shape_of(label))]
        shown = [face for face in faces if hash(face) not in self._hidden_faces]
        patches = dict(zip(map(id, shown), self.meshed(shown, list(map(shape_of, labels))), strict=True))
        colours = {key: found for label in labels for key, found in face_colours(label).items()}
        return [Face(hash(face), patches.get(id(face)), *colours.get(hash(face), (None, False))) for face in faces]

    def _store(self, faces: Sequence[Face], colours: Sequence[Colour | None]) -> dict[str, int]:
        sizes = {"vertices": 0, "faces": 0, "failed_faces": sum(not face.patch for face in faces)}
        for face, colour in zip(faces, colours, strict=True):
            if face.patch:
                points, triangles = face.patch
                rows = np.column_stack([points, np.tile(colour or NO_COLOUR, (len(points), 1))])
                self.patches.append((rows, triangles + sizes["vertices"]))
                sizes["vertices"] += len(points)
                sizes["faces"] += len(triangles)
        return sizes


def _by_label(overrides: Iterable[Override]) -> dict[Address, list[Override]]:
    found = defaultdict(list)
    for override in overrides:
        for at in override.within:
            found[at].append(override)
    return found


def _colours(faces: Sequence[Face], overrides: Sequence[Override]) -> tuple[Colour | None, ...]:
    """An instance's colour replaces a body's. It spares painted faces, unless it would then show nowhere."""
    default = next((o.colour for o in overrides if o.colour and o.is_default), None)
    colours = {face.key: face.colour or default for face in faces}
    for override in sorted(overrides, key=lambda o: -len(o.faces or faces)):  # the narrowest is last
        if override.colour and not override.is_default:
            chosen = [face for face in faces if override.faces is None or face.key in override.faces]
            plain = [face for face in chosen if not face.is_painted]
            colours |= {face.key: override.colour for face in plain or chosen}
    return tuple(colours[face.key] for face in faces)
