"""Copies and symmetries, of shapes that OpenCASCADE or trimesh made."""

import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree
from support import job_for, part_from, write_parts

from partsynth.core.errors import InputError
from partsynth.core.geometry.transforms import apply, pose, random_rotation
from partsynth.io.sources import read_source
from partsynth.shapes.library import library_for
from partsynth.shapes.symmetry import find_symmetries, stated_symmetries

X, Y, Z = (1, 0, 0), (0, 1, 0), (0, 0, 1)
TOLERANCE = 0.002


def solids(cad):
    """Each with the number of its turns other than the identity, and of its continuous axes."""
    from OCP.BRepPrimAPI import BRepPrimAPI_MakeCone, BRepPrimAPI_MakeSphere, BRepPrimAPI_MakeTorus

    box, cylinder, solid, hexagon = (cad[name] for name in ("box", "cylinder", "solid", "hexagon"))

    def holes(count):
        angles = np.arange(count) * 2 * np.pi / count
        return [cylinder((40 * np.cos(angle), 40 * np.sin(angle), -1), Z, 6, 20) for angle in angles]

    def gear(teeth):
        angles = np.arange(2 * teeth) * np.pi / teeth
        radii = np.tile([50, 46], teeth)
        return cad["prism"](zip(radii * np.cos(angles), radii * np.sin(angles), strict=True), 10)

    return {
        "cylinder": (cylinder((0, 0, 0), Z, 20, 70), 1, 1),
        "cylinder with even spread": (cylinder((0, 0, 0), Z, 20, 16.02), 1, 1),
        "washer": (solid(cylinder((0, 0, 0), Z, 17, 1.6), cut=[cylinder((0, 0, 0), Z, 8.4, 2)]), 1, 1),
        "cone": (BRepPrimAPI_MakeCone(20, 5, 40).Shape(), 0, 1),
        "torus": (BRepPrimAPI_MakeTorus(30, 6).Shape(), 1, 1),
        "sphere": (BRepPrimAPI_MakeSphere(10).Shape(), 0, 3),
        "hex nut": (solid(hexagon(13, 6.5), cut=[cylinder((0, 0, 0), Z, 8, 7)]), 11, 0),
        "hex bolt": (solid(hexagon(13, 5.5), add=[cylinder((0, 0, -60), Z, 8, 60)]), 5, 0),
        "box": (box((0, 0, 0), (30, 20, 10)), 3, 0),
        "square bar": (box((0, 0, 0), (20, 20, 70)), 7, 0),
        "cube": (box((0, 0, 0), (20, 20, 20)), 23, 0),
        "flange": (solid(cylinder((0, 0, 0), Z, 100, 8), add=[cylinder((0, 0, 0), Z, 40, 25)], cut=holes(5)), 4, 0),
        "disc with holes": (solid(cylinder((0, 0, 0), Z, 100, 8), cut=holes(4)), 7, 0),
        "gear": (gear(31), 61, 0),
        "keyed shaft": (solid(cylinder((0, 0, 0), Z, 20, 100), cut=[box((7, -3, 5), (11, 3, 25))]), 0, 0),
        "equal angle": (solid(box((0, 0, 0), (50, 30, 5)), add=[box((0, 0, 0), (5, 30, 50))]), 1, 0),
        "plate with one hole": (solid(box((0, 0, 0), (200, 100, 4)), cut=[cylinder((30, 20, -1), Z, 4, 9)]), 0, 0),
        "manhole box": (cad["manhole_box"](), 0, 0),
    }


def moved(shape, placement):
    """With the motion in the geometry itself, as when a part is drafted off-axis."""
    from OCP.BRepBuilderAPI import BRepBuilderAPI_Transform

    return BRepBuilderAPI_Transform(shape, placement.Transformation(), True).Shape()


def as_source(cad, path, shapes):
    document = cad["Document"]()
    uses = [
        (document.part(name, shape), cad["at"](300 * n, 0, 0, (Z, 40 * n))) for n, (name, shape) in enumerate(shapes)
    ]
    document.assembly("top", uses)
    document.write(path)
    return read_source(path)


@pytest.mark.parametrize("off_axis", [False, True])
def test_shapes_of_known_symmetry_get_exactly_their_groups(cad, tmp_path, off_axis):
    known, place = solids(cad), cad["at"](40, -70, 15, (X, 23), (Y, -51), (Z, 17))
    source = as_source(
        cad, tmp_path / "a.step", [(n, moved(s, place) if off_axis else s) for n, (s, _, _) in known.items()]
    )
    found = {c.product.name: find_symmetries(c.product.mesh, TOLERANCE) for c in source.roots[0].children}
    assert {name: (len(s.turns), len(s.axes)) for name, s in found.items()} == {n: v[1:] for n, v in known.items()}

    for component in source.roots[0].children:
        if component.product.name in ("hex nut", "cube", "gear"):
            corners = 1000 * component.product.mesh.vertices_m
            for flat in found[component.product.name].as_bop()["symmetries_discrete"]:
                assert np.quantile(cKDTree(corners).query(apply(np.reshape(flat, (4, 4)), corners))[0], 0.1) < 0.01
    (continuous,) = found["cone"].as_bop()["symmetries_continuous"]
    axis = np.array([place.Transformation().Value(row, 3) for row in (1, 2, 3)]) if off_axis else np.array(Z)
    assert abs(axis @ continuous["axis"]) > 0.99999
    assert np.cross(np.subtract(continuous["offset"], [40, -70, 15] if off_axis else 0), axis) == pytest.approx(
        [0, 0, 0], abs=0.05
    )


@pytest.mark.parametrize("seed", range(3))
def test_symmetries_of_plain_meshes_in_any_frame(seed):
    rng, make = np.random.default_rng(seed), trimesh.creation
    known = [
        (make.cylinder(1, 3, sections=32), 1, 1),
        (make.cylinder(1, 3, sections=8), 15, 0),
        (make.icosahedron(), 59, 0),
        (trimesh.convex.convex_hull([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]), 11, 0),
        (trimesh.convex.convex_hull(rng.normal(size=(20, 3))), 0, 0),
    ]
    for shape, turns, axes in known:
        found = find_symmetries(part_from(shape.apply_transform(pose(random_rotation(rng)))).mesh, TOLERANCE)
        assert (len(found.turns), len(found.axes)) == (turns, axes)


def test_the_tolerance_decides_whether_a_small_feature_counts():
    pip = trimesh.creation.box((0.01, 0.01, 0.01), pose(translation=(0.3, 0.1, 0.1)))
    mesh = part_from(trimesh.util.concatenate([trimesh.creation.box((1, 0.5, 0.2)), pip])).mesh
    assert [len(find_symmetries(mesh, tolerance).turns) for tolerance in (0.002, 0.02)] == [0, 3]


def test_stated_symmetries_are_completed():
    mesh = part_from(trimesh.creation.box()).mesh
    six, flip, spin = ({"axis": axis, "order": order} for axis, order in ((Z, 6), (X, 2), (Z, "continuous")))
    counts = [
        len(stated_symmetries("a", mesh, entries).turns) for entries in ([], [six], [six, flip], [spin, flip, six])
    ]
    assert counts == [0, 5, 11, 1]
    with pytest.raises(InputError, match="no part has all these axes"):
        stated_symmetries("a", mesh, [six, {"axis": (1, 2, 3), "order": 5}])


def test_copies_that_were_not_instanced_join_their_class_and_stay_in_place(cad, tmp_path):
    known, place = solids(cad), cad["at"](40, -70, 15, (X, 23), (Y, -51), (Z, 17))
    shapes = [
        entry
        for name, (shape, _, _) in known.items()
        for entry in ((name, shape), (f"{name} copy", moved(shape, place)))
    ]
    source = as_source(cad, tmp_path / "a.step", shapes)
    library = library_for(source, {name: [name] for name in known})
    assert len(library.parts) == len(known) == len(library.notes) and not library.passive
    for placed, component in zip(library.assembly, source.roots[0].children, strict=True):
        ours = apply(placed.world_from_model, placed.part.mesh.vertices_m)
        theirs = apply(component.assembly_from_product, component.product.mesh.vertices_m)
        assert component.product.name.startswith(placed.part.name)
        assert [ours.min(axis=0), ours.max(axis=0)] == pytest.approx(
            np.array([theirs.min(axis=0), theirs.max(axis=0)]), abs=0.005 * placed.part.size_m
        )
    with pytest.raises(InputError, match="'b' and 'a' have the same shape"):
        library_for(source, {"a": ["gear"], "b": ["gear copy"]})


def test_near_copies_stay_distinct(cad, tmp_path):
    box, cylinder, solid, hexagon = (cad[name] for name in ("box", "cylinder", "solid", "hexagon"))

    def bolt(length):
        return solid(hexagon(13, 5.5), add=[cylinder((0, 0, -length), Z, 8, length)])

    def bracket(side):
        return solid(
            box((0, -20, 0), (50, 20, 5)),
            add=[box((0, -20, 0), (5, 20, 35))],
            cut=[cylinder((30, 8 * side, -1), Z, 6, 9)],
        )

    def plate(hole):
        return solid(box((0, 0, 0), (300, 200, 4)), cut=[cylinder((30, 20, -1), Z, hole, 9)])

    pairs = {
        "bolt": (bolt(30), bolt(35)),
        "long bolt": (bolt(200), bolt(201)),
        "bracket": (bracket(1), bracket(-1)),
        "plate": (plate(3), plate(4)),
    }
    source = as_source(
        cad,
        tmp_path / "a.step",
        [(name + "'" * n, shape) for name, pair in pairs.items() for n, shape in enumerate(pair)],
    )
    library = library_for(source, {name: [name] for name in pairs})
    assert [part.name for part in library.passive] == [f"{name}'" for name in pairs]


def test_a_copy_of_a_sub_assembly_is_a_target_too(cad, tmp_path):
    document, at = cad["Document"](), cad["at"]
    groups = []
    for name in ("unit", "unit 2"):
        base = document.part(f"{name} base", cad["box"]((0, 0, 0), (30, 20, 5)))
        pin = document.part(f"{name} pin", cad["cylinder"]((0, 0, 0), Z, 5, 20))
        groups.append(document.assembly(name, [(base, at(0, 0, 0)), (pin, at(8, 6, 5))]))
    document.assembly("top", [(group, at(100 * n, 0, 0)) for n, group in enumerate(groups)])
    document.write(tmp_path / "a.step")
    library = library_for(read_source(tmp_path / "a.step"), {"unit": ["unit"]})
    assert [placed.part.name for placed in library.assembly] == ["unit", "unit"] and not library.passive


def test_real_parts_are_recognised_in_another_frame_and_vertex_order(shared):
    from partsynth.core.geometry.mesh import Mesh
    from partsynth.core.source import Component, Product, Source

    rng = np.random.default_rng(0)
    source = read_source(shared / "data/step/01_00_00-shredder_unit.STEP")
    for product in {component.product: None for component in source.walk() if component.product.mesh}:
        mesh = product.mesh.transformed(pose(random_rotation(rng), rng.normal(size=3)))
        order = rng.permutation(len(mesh.vertices_m))
        copy = Product("copy", Mesh(mesh.vertices_m[order], np.argsort(order)[mesh.faces], mesh.normals[order]))
        pair = Source((Component("a", product, None), Component("b", copy, None)), (), {})
        assert not library_for(pair, {"a": ["a"]}).passive, product.name


def test_two_mesh_files_of_one_shape_cannot_be_two_classes(tmp_path):
    shape = trimesh.creation.box((30, 20, 10))
    with pytest.raises(InputError, match="same shape"):
        job_for(tmp_path, source=write_parts(tmp_path / "parts", {"a": shape, "b": shape.subdivide()}))
