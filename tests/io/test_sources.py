import json
import shutil
from collections import Counter

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from support import SHARED, nut, read_json, write_parts

from partsynth.core.colour import to_srgb
from partsynth.core.errors import InputError
from partsynth.core.geometry.mesh import area_vectors
from partsynth.core.geometry.transforms import apply, pose, unit
from partsynth.core.source import Component, Product, Source
from partsynth.io.sources import read_source
from partsynth.shapes.library import library_for

FACTS = read_json(SHARED / "data/step/facts.json") if SHARED.is_dir() else {"absent": {}}


@pytest.fixture(scope="module")
def demo(demo_step):
    return read_source(demo_step)


def leaves(source):
    return [component for component in source.walk() if component.product.mesh]


def bounds_mm(components):
    points = np.concatenate([apply(c.assembly_from_product, c.product.mesh.vertices_m) for c in components])
    return 1000 * np.stack([points.min(axis=0), points.max(axis=0)])


@pytest.mark.parametrize("name", FACTS)
def test_real_assemblies_have_their_leaves_and_their_size(shared, name):
    source = read_source(shared / "data/step" / name)
    found, facts = leaves(source), FACTS[name]
    assert source.notes == ()
    box = np.array([facts["bbox_min_mm"], facts["bbox_max_mm"]])
    assert len({component.path for component in found}) == len(found) == facts["leaf_instances"]
    assert bounds_mm(found) == pytest.approx(box, abs=0.005 * np.ptp(box, axis=0).max())
    assert not {"SOLID", "SHELL", "COMPOUND"} & {component.product.name for component in found}


def test_the_demo_is_nested_with_repeated_parts_in_their_places(demo):
    by_path = {component.path: component for component in leaves(demo)}
    assert Counter(c.product.name for c in by_path.values())["nut"] == 6
    first, last = by_path["demo/mount_1/fastener/nut"], by_path["demo/mount_4/fastener/nut"]
    assert first.product is last.product
    assert first.assembly_from_product[:3, 3] * 1000 == pytest.approx([-320, -70, -46.5])
    assert last.assembly_from_product[:3, 3] * 1000 == pytest.approx([-20, 70, -46.5])
    assert bounds_mm(by_path.values()) == pytest.approx(np.array([[-385, -105, -122], [385, 105, 162]]), abs=0.2)


def test_step_parts_have_their_colours_and_their_surface_s_normals(demo):
    meshes = {component.product.name: component.product.mesh for component in leaves(demo)}
    assert to_srgb(meshes["geometric-plate"].colours).mean(axis=0) == pytest.approx([0.75, 0.2, 0.15], abs=0.005)
    assert meshes["foot"].colours is None
    for mesh in meshes.values():
        agreement = np.einsum("fcx,fx->fc", mesh.normals[mesh.faces], unit(area_vectors(mesh.triangles_m)))
        assert agreement.min() > 0.97
        assert np.sum(area_vectors(mesh.triangles_m) * mesh.triangles_m[:, 0]) > 0


@pytest.mark.parametrize(("prefix", "size_mm"), [(".MILLI.", 100), (".CENTI.", 1000), ("$", 100_000)])
def test_a_step_file_s_unit_is_honoured(cad, tmp_path, prefix, size_mm):
    document, path = cad["Document"](), tmp_path / "Würfel 1.STEP"
    cube = document.part("Würfel", cad["box"]((0, 0, 0), (100, 100, 100)))
    document.assembly("two", [(cube, cad["at"](0, 0, 0)), (cube, cad["at"](200, 0, 0))])
    document.write(path)
    path.write_bytes(path.read_bytes().replace(b".MILLI.", prefix.encode()))
    found = leaves(read_source(path))
    assert [component.path for component in found] == ["two/Würfel_1", "two/Würfel_2"]
    assert bounds_mm(found)[1] == pytest.approx([3 * size_mm, size_mm, size_mm])


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("a.step", lambda text: b"", "is empty"),
        ("a.step", lambda text: text[: len(text) // 2], "empty, cut short"),
        ("a.step", lambda text: text.replace(b"\n#100 =", b"\n#9999999 ="), "is damaged"),
        ("a.sldasm", lambda text: text, "Export the assembly"),
        ("a.ply", lambda text: nut(5).export(file_type="ply")[:-40], "cut short"),
        ("a.stl", lambda text: b"", "no surface"),
        ("a.glb", lambda text: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.obj", lambda text: b"v 0 0 0\nv 1 0 0\nv nan 1 0\nf 1 2 3\n", "not numbers"),
    ],
)
def test_an_unreadable_source_is_named(demo_step, tmp_path, name, damage, message):
    (tmp_path / name).write_bytes(damage(demo_step.read_bytes()))
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_source(tmp_path / name)


def test_a_missing_referenced_file_is_named(shared, tmp_path):
    shutil.copytree(shared / "data/step/s1-c5-214", tmp_path / "s1", ignore=shutil.ignore_patterns("HEAD_BACK.stp"))
    with pytest.raises(InputError, match=r"HEAD_BACK\.stp, which is missing"):
        read_source(tmp_path / "s1/s1-c5-214.stp")


def test_a_part_folder_states_classes_and_places(tmp_path):
    write_parts(tmp_path, {"m8": nut(13), "m6": nut(10), "plate": nut(99)}, {"rail": nut(200)})
    place = {"path": "top/nut_1", "x": 1, "y": 2, "z": 3, "roll": 10, "pitch": 20, "yaw": 30}
    for stem, instances in (("m8", [place]), ("m6", [])):
        content = json.dumps({"name": stem, "category": "nut", "instances": instances})
        (tmp_path / f"Classes/{stem}.json").write_text(content, encoding="utf-8-sig")
    (tmp_path / "Classes/._m8.ply").write_bytes(b"macOS litter")
    library = library_for(read_source(tmp_path), None, {})
    assert library.class_names == {1: "nut", 2: "plate"}
    assert [(p.name, p.category_id, p.model_id) for p in library.parts] == [
        ("m6", 1, 1),
        ("m8", 1, 3),
        ("plate", 2, 2),
        ("rail", 0, 0),
    ]
    (placed,) = library.assembly
    assembly_from_part = placed.world_from_model @ placed.part.model_from_part
    quaternion = Rotation.from_matrix(assembly_from_part[:3, :3]).as_quat()
    assert quaternion == pytest.approx([0.0381346, 0.1893079, 0.2392983, 0.9515485], abs=1e-6)
    assert assembly_from_part[:3, 3] == pytest.approx([0.001, 0.002, 0.003])


def test_a_folder_s_class_keeps_all_its_shapes_when_one_has_its_name(tmp_path):
    write_parts(tmp_path, {"nut": nut(13), "m6": nut(10)})
    (tmp_path / "Classes/m6.json").write_text('{"category": "nut"}')
    assert len(library_for(read_source(tmp_path), {"nut": ["nut"]}).targets) == 2


@pytest.mark.parametrize("content", ["{", "[]", '{"instances": [{"x": 1}]}', '{"instances": [3]}'])
def test_a_bad_side_file_is_named(tmp_path, content):
    write_parts(tmp_path, {"nut": nut(13)})
    (tmp_path / "Classes/nut.json").write_text(content)
    with pytest.raises(InputError, match=r"nut\.json"):
        read_source(tmp_path)


def test_classes_by_name_path_and_glob(demo):
    library = library_for(demo, {"B": ["demo/mount_2/BRACKET"], "bars": ["rail", "cross*"], "n": ["nut"]}, {"n": 1})
    assert library.class_names == {1: "n", 2: "B", 3: "bars"}
    counts = Counter(placed.part.category_id for placed in library.assembly)
    assert (counts[1], counts[2], counts[3]) == (6, 4, 5)  # one path chose all four brackets
    assert sorted(part.model_id for part in library.targets) == [1, 2, 3, 4]
    assert not {"bracket", "nut", "rail"} & {part.name for part in library.passive}


def test_a_sub_assembly_is_one_instance_with_one_pose(demo):
    library = library_for(demo, {"fastener": ["fastener"]}, {})
    placed = [body for body in library.assembly if body.part.is_target]
    assert len(placed) == 6 and len(library.targets) == 1
    fastener = [c for c in leaves(demo) if c.path.startswith("demo/mount_1/fastener/")]
    points = 1000 * apply(placed[0].world_from_model, placed[0].part.mesh.vertices_m)
    assert np.stack([points.min(axis=0), points.max(axis=0)]) == pytest.approx(bounds_mm(fastener))


@pytest.mark.parametrize(
    ("selectors", "ids", "message"),
    [
        ({"x": ["braket"]}, {}, "Did you mean 'bracket'"),
        ({"a": ["mount"], "b": ["nut"]}, {}, "'b' overlaps 'a'"),
        ({"a": ["demo/frame/rail_1"], "b": ["demo/frame/rail_2"]}, {}, "in both 'a' and 'b'"),
        ({"nut": ["nut"]}, {"nuts": 2}, "Did you mean 'nut'"),
        ({"a": ["nut"], "b": ["bolt"]}, {"a": 2, "b": 2}, "same id"),
        (None, {}, "name the parts to label"),
    ],
)
def test_a_bad_choice_of_classes_names_the_cause(demo, selectors, ids, message):
    with pytest.raises(InputError, match=message):
        library_for(demo, selectors, ids)


def test_a_mirrored_placement_becomes_a_separate_model(tmp_path):
    trimesh.convex.convex_hull(np.random.default_rng(0).normal(size=(9, 3))).export(tmp_path / "hand.stl")
    product = Product("hand", read_source(tmp_path / "hand.stl").roots[0].product.mesh)
    mirror = pose(np.diag([1, -1, 1]), (1, 2, 3))
    source = Source((Component("left", product, np.eye(4)), Component("right", product, mirror)), (), {})
    left, right = library_for(source, {"hand": ["hand"]}, {}).assembly
    assert (left.part.model_id, right.part.model_id, right.part.category_id) == (1, 2, 1)
    assert np.linalg.det(right.world_from_model) == pytest.approx(1)
    assert apply(right.world_from_model, right.part.mesh.vertices_m) == pytest.approx(
        apply(mirror, product.mesh.vertices_m)
    )
