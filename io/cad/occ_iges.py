"""Read an IGES file. Its subfigures, named groups and solids are products; loose surfaces are one part together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from OCP.BRepBuilderAPI import BRepBuilderAPI_Sewing
from OCP.IFSelect import IFSelect_RetDone
from OCP.IGESCAFControl import IGESCAFControl_Reader
from OCP.Quantity import Quantity_Color
from OCP.TopAbs import TopAbs_COMPOUND, TopAbs_SOLID
from OCP.TopoDS import TopoDS_Iterator
from OCP.XCAFDoc import XCAFDoc_ColorGen, XCAFDoc_ColorTool, XCAFDoc_ShapeTool

from .occ_faces import Patch, faces_of, rgb, size_of, sub_shapes, tessellate, walked
from .occ_labels import BadFileError, address, components, free_labels, is_unnamed, name, referred, shape_of
from .occ_products import Override, Products

_GAP_PER_SIZE = 1e-4


def read_iges(path: str, document: Any) -> Products:
    reader = IGESCAFControl_Reader()
    reader.SetReadVisible(True)
    if reader.ReadFile(path) != IFSelect_RetDone or not reader.IGESModel().NbEntities():
        raise BadFileError("is not a readable IGES file: it is empty, cut short, or in another format.")
    reader.Transfer(document)
    roots = free_labels(document)
    products = _IgesProducts(_instance_colours(roots, set()))
    products.add_roots(roots)
    return products


def _instance_colours(labels: Sequence[Any], seen: set[int]) -> Iterator[Override]:
    for label in labels:
        product, colour = referred(label), Quantity_Color()
        is_group = XCAFDoc_ShapeTool.IsAssembly_s(product)
        if (is_group or product is not label) and XCAFDoc_ColorTool.GetColor_s(label, XCAFDoc_ColorGen, colour):
            yield Override(frozenset([address(label)]), None, rgb(colour), is_default=is_group)
        if product.Tag() not in seen:
            seen.add(product.Tag())
            yield from _instance_colours(components(product), seen)


class _IgesProducts(Products):
    def add_roots(self, labels: Sequence[Any]) -> None:
        pieces = [self.is_piece(label) for label in labels]
        super().add_roots([label for label, is_piece in zip(labels, pieces, strict=True) if not is_piece])
        self.tree["roots"] += self._body("", [label for label, loose in zip(labels, pieces, strict=True) if loose], [])

    def is_piece(self, label: Any) -> bool:
        product = referred(label)
        shape = shape_of(product)
        if not sub_shapes(shape, TopAbs_SOLID) and not faces_of(shape):  # curves, points and annotations
            return True
        if shape.ShapeType() != TopAbs_COMPOUND:
            return bool(shape.ShapeType() != TopAbs_SOLID) and (product is label or is_unnamed(product))
        is_bare = is_unnamed(product) and not sub_shapes(shape, TopAbs_SOLID)
        return is_bare and all(map(self.is_piece, components(product)))

    def name_of(self, product: Any) -> str:
        return "" if is_unnamed(product) else name(product)

    def meshed(self, faces: list[Any], shapes: list[Any]) -> list[Patch | None]:
        """Each group is sewn alone, since bodies that touch would be sewn to each other."""
        patches, solids = dict[int, Patch | None](), [s for shape in shapes for s in sub_shapes(shape, TopAbs_SOLID)]
        for group in _groups(shapes):
            patches |= zip(map(hash, group), _sewn_patches(group), strict=True)
        closed = [face for solid in solids for face in faces_of(solid)]
        patches |= zip(map(hash, closed), tessellate(closed), strict=True)
        return [patches.get(hash(face)) for face in faces]


def _groups(shapes: Sequence[Any]) -> Iterator[list[Any]]:
    """The faces that are in no solid, by the innermost compound that holds them."""
    loose = []
    for shape in shapes:
        if shape.ShapeType() == TopAbs_COMPOUND:
            yield from _groups(list(walked(TopoDS_Iterator(shape))))
        elif shape.ShapeType() != TopAbs_SOLID:
            loose += faces_of(shape)
    if loose:
        yield loose


def _sewn_patches(faces: list[Any]) -> list[Patch | None]:
    """Surfaces come loose and facing either way. Sewn into shells, they mesh without cracks and can face out."""
    sewing = BRepBuilderAPI_Sewing(_GAP_PER_SIZE * size_of(faces))
    for face in faces:
        sewing.Add(face)
    sewing.Perform()
    sewn = faces_of(sewing.SewedShape())
    meshed = {hash(face): patch for face, patch in zip(sewn, tessellate(sewn), strict=True) if patch}
    patches = dict(zip(meshed, _facing_out(list(meshed.values())), strict=True))
    return [patches.get(hash(sewing.Modified(face))) or tessellate([face])[0] for face in faces]


def _facing_out(patches: list[Patch]) -> list[Patch]:
    """Neighbours agree if they run along their shared edge in opposite ways. Sewing leaves some holes inside out."""
    rims, users = [], defaultdict(list)
    for number, (rows, corners) in enumerate(patches):
        points = list(map(tuple, rows[:, :3].round(7).tolist()))
        edges = {(a, b) for triangle in corners.tolist() for a, b in pairwise([*triangle, triangle[0]])}
        unshared = ((points[a], points[b]) for a, b in sorted(edges) if (b, a) not in edges)
        rims.append([(start, end) for start, end in unshared if start != end])
        for edge in rims[-1]:
            users[edge].append(number)
    turned: dict[int, bool] = {}
    for first in (number for number in range(len(patches)) if number not in turned):
        shell, turned[first] = [first], False
        for number in shell:  # the list grows
            for a, b in rims[number]:
                for other in (*users[b, a], *users[a, b]):
                    if other not in turned:
                        turned[other] = turned[number] != (other in users[a, b])
                        shell.append(other)
        if _volume([_turned(patches[number]) if turned[number] else patches[number] for number in shell]) < 0:
            turned |= {number: not turned[number] for number in shell}
    return [_turned(patch) if turned[number] else patch for number, patch in enumerate(patches)]


def _turned(patch: Patch) -> Patch:
    return patch[0] * [1, 1, 1, -1, -1, -1], patch[1][:, ::-1]


def _volume(patches: Sequence[Patch]) -> float:
    """Six times over, and negative if the triangles face inwards."""
    triangles = np.concatenate([rows[:, :3][corners] for rows, corners in patches])
    return float(np.linalg.det(triangles - triangles.mean(axis=(0, 1))).sum())
