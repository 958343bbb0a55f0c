"""The formats that are read without Blender."""

import struct
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from mesh_samples import (
    BOX,
    CHANNEL,
    area_mm2,
    boxes_mm,
    collada,
    obj_text,
    png,
    prism,
    three_mf,
    three_mf_mesh,
    three_mf_model,
    write,
)
from PIL import ExifTags, Image
from scipy.spatial.transform import Rotation

from partsynth.batch.inputs import clutter_parts
from partsynth.core.errors import InputError
from partsynth.core.geometry.mesh import area_vectors
from partsynth.io.meshes.mesh_file import read_mesh
from partsynth.io.meshes.polygons import triangulated
from partsynth.io.sources import read_source
from partsynth.recipe.settings import MeshSettings, Recipe
from partsynth.shapes.library import library_for

CHANNEL_MM2 = 2 * 1400 + 300 * 5
TRIANGLE = "v 0 0 0\nv 9 0 0\nv 0 9 0\nvt 0 0\nvt 1 0\nvt 0 1\nusemtl a b\nf 1/1 2/2 3/3\n"


@pytest.mark.parametrize("seed", range(20))
def test_triangles_cover_any_polygon_exactly(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(4, 30)
    angles, radii = (np.arange(count) + 0.9 * rng.random(count)) * 2 * np.pi / count, rng.uniform(0.1, 1, count)
    turn = Rotation.random(rng=rng)
    points = turn.apply(np.column_stack([radii * np.cos(angles), radii * np.sin(angles), 0 * radii]))
    area = np.sum(radii * np.roll(radii, -1) * np.sin(np.roll(angles, -1) - angles)) / 2
    triangles, _ = triangulated(points + 100, np.arange(count), np.array([count]))
    signed = area_vectors(points[triangles]) @ turn.apply([0, 0, 1])
    assert signed.min() > -1e-9 and signed.sum() == pytest.approx(area)


def test_a_face_that_reaches_round_a_hole_leaves_it_open(tmp_path):
    corners = [
        (x, y, 0) for low, high in ((0, 9), (3, 6)) for x, y in ((low, low), (high, low), (high, high), (low, high))
    ]
    path = write(tmp_path / "a.obj", obj_text(corners, [[0, 1, 2, 3, 0, 4, 7, 6, 5, 4]]))
    assert area_mm2(read_mesh(path).mesh) == pytest.approx(81 - 9)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\t").replace("\n", " # note\n  "),
        lambda text: text.replace("f -1", "f \\\n-1").replace(" 5\n", " 5 1.0\n"),
    ],
)
def test_an_obj_s_concave_faces(tmp_path, change):
    path = write(tmp_path / "a.obj", change(obj_text(*prism(CHANNEL, 5))))
    assert area_mm2(read_mesh(path).mesh) == pytest.approx(CHANNEL_MM2)


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian", "binary_big_endian"])
@pytest.mark.parametrize("comment", ["", "comment Würfel\r\n"])
def test_a_ply_s_faces_of_mixed_sizes_with_their_colours(tmp_path, form, comment):
    corners, faces = prism(CHANNEL, 5)
    header = f"ply\nformat {form} 1.0\n{comment}element vertex 16\n" + "".join(f"property float {a}\n" for a in "xyz")
    header += "element face 10\nproperty list uchar uint vertex_indices\n"
    header += "".join(f"property uchar {name}\n" for name in ("red", "green", "blue")) + "end_header\n"
    rows = [("3f", corner) for corner in corners]
    rows += [(f"B{len(face)}I3B", [len(face), *face, 255 * (len(face) > 4), 0, 0]) for face in faces]
    order = ">" if "big" in form else "<"
    body = [
        (" ".join(map(str, row)) + "\n").encode() if form == "ascii" else struct.pack(order + kinds, *row)
        for kinds, row in rows
    ]
    mesh = read_mesh(write(tmp_path / "a.ply", header.encode() + b"".join(body))).mesh
    areas = 1e6 * np.linalg.norm(area_vectors(mesh.triangles_m), axis=1)
    assert areas.sum() == pytest.approx(CHANNEL_MM2)
    assert areas @ mesh.colours[mesh.faces[:, 0], 0] == pytest.approx(2 * 1400)
    with pytest.raises(InputError, match="cut short"):
        read_mesh(write(tmp_path / "b.ply", header.encode() + b"".join(body[:-2])))


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data + b"\r\n",
        lambda data: data + bytes(512),
        lambda data: b"solid box".ljust(80) + data[80:] + b"endsolid",
        lambda data: data[:80] + bytes(4) + data[84:],
        lambda data: (
            b"\xef\xbb\xbf" + BOX.export(file_type="stl_ascii").upper().replace("\n", "\r\n").encode() + b"\x1a"
        ),
    ],
)
def test_an_stl_as_programs_write_it(tmp_path, change):
    path = write(tmp_path / "a.stl", change(BOX.export(file_type="stl")))
    assert area_mm2(read_mesh(path).mesh) == pytest.approx(BOX.area)


@pytest.mark.parametrize("form", ["stl", "stl_ascii"])
def test_half_an_stl_is_refused(tmp_path, form):
    with pytest.raises(InputError, match="cut short"):
        read_mesh(write(tmp_path / "a.stl", BOX.export(file_type=form)[:400]))


@pytest.mark.parametrize("keyword", ["o", "g"])
def test_an_obj_s_objects_are_parts_and_the_file_is_still_one_class(tmp_path, keyword):
    left, right = obj_text(BOX.vertices, BOX.faces), obj_text(BOX.vertices * 2 + [50, 0, 0], BOX.faces)
    source = read_source(write(tmp_path / "pair.obj", f"{keyword} left\n{left}{keyword} right\n{right}"))
    assert boxes_mm(source) == {"pair/left": [0, 0, 0, 10, 20, 30], "pair/right": [50, 0, 0, 70, 40, 60]}
    for classes in (None, {"pair": ["pair"]}):
        (whole,) = library_for(source, classes).parts
        assert whole.name == "pair" and whole.centre_in_part_m == pytest.approx([0.035, 0.02, 0.03])
    library = library_for(source, {"r": ["right"]})
    assert [(body.part.name, body.part.is_target) for body in library.assembly] == [("left", False), ("right", True)]


def test_groups_that_are_one_part_s_faces_are_one_part(tmp_path):
    text = obj_text(*prism(CHANNEL, 5))
    path = write(tmp_path / "a.obj", text.replace("f -9", "g lid\nf -9").replace("f -8", "g rest\nf -8"))
    (part,) = read_source(path).walk()
    assert area_mm2(part.product.mesh) == pytest.approx(CHANNEL_MM2)


@pytest.mark.parametrize(
    "statement",
    [
        "maps/1 red.png",
        "/maps/1 red.png",
        ".\\Maps\\1 RED.PNG",
        '"C:\\Users\\Zoë\\maps\\1 red.png"',
        "/home/someone/maps/1%20red.png",
        "-bm 0.5 -blendu off -mm 0 1 -s 1 1 1 maps/1 red.png",
    ],
)
def test_a_map_is_found_however_it_is_named(tmp_path, statement):
    texture = write(tmp_path / "maps/1 red.png", png([[[255, 0, 0]]]))
    library = write(tmp_path / "my parts.mtl", f"newmtl a b\n\tKd 0.5 0.5 0.5\n\tmap_Kd {statement}\n")
    source = read_source(path := write(tmp_path / "a.obj", "mtllib my parts.mtl\n" + TRIANGLE))
    mesh = source.roots[0].product.mesh
    assert source.files == (path, library, texture) and source.notes == ()
    assert mesh.is_patterned and mesh.colours.tolist() == [[1, 0, 0]] * 3


def test_a_map_s_scale_and_offset(tmp_path):
    write(tmp_path / "a.png", png([[[255, 0, 0]]]))
    write(tmp_path / "a.mtl", "newmtl a b\nmap_Kd -o 0.5 -0.25 -s 2 3 1 -clamp on a.png\n")
    (submesh,) = read_mesh(write(tmp_path / "a.obj", "mtllib none.mtl a.mtl\n" + TRIANGLE)).mesh.submeshes
    texture = submesh.content.textures["colour"]
    assert sorted(texture.uv.tolist()) == [[0.5, -0.25], [0.5, 2.75], [2.5, -0.25]] and texture.wrap == "EXTEND"


@pytest.mark.parametrize(("name", "kind", "step"), [("a.png", "u1", 1), ("a.png", "u2", 256), ("a.tif", "f4", 1 / 256)])
def test_a_texture_of_any_depth_is_read_as_stored(tmp_path, name, kind, step):
    grey, turned = np.array([[0, 64, 128], [192, 16, 32]]), Image.Exif()
    turned[ExifTags.Base.Orientation] = 6 if name == "a.png" else 1
    Image.fromarray((grey * step).astype(kind)).save(tmp_path / name, exif=turned)
    write(tmp_path / "a.mtl", f"newmtl a b\nmap_Kd {name}\n")
    (submesh,) = read_mesh(write(tmp_path / "a.obj", "mtllib a.mtl\n" + TRIANGLE)).mesh.submeshes
    assert submesh.content.textures["colour"].pixels.tolist() == np.dstack([grey] * 3).tolist()


def test_a_picture_far_from_the_mesh_is_not_taken(tmp_path):
    write(tmp_path / "a/b/a.mtl", f"newmtl a b\nmap_Kd {write(tmp_path / 'private.png', png([[[255, 0, 0]]]))}\n")
    read = read_mesh(write(tmp_path / "a/b/a.obj", "mtllib a.mtl\n" + TRIANGLE))
    assert not read.mesh.submeshes and "private.png, which is missing" in read.notes[0]


@pytest.mark.parametrize(("unit", "mm"), [("micron", 0.001), ("centimeter", 10), ("inch", 25.4), ("foot", 304.8)])
def test_a_3mf_s_unit_and_colour(tmp_path, unit, mm):
    colours = '<m:colorgroup id="5"><m:color color="#0000FF"/><m:color color="#FF0000FF"/></m:colorgroup>'
    resources = f'{colours}<object id="1" pid="5" pindex="1">{three_mf_mesh(BOX)}</object>'
    mesh = read_mesh(three_mf(tmp_path / "a.3mf", three_mf_model(resources, '<item objectid="1"/>', unit))).mesh
    assert 1000 * mesh.bounds_m[1] == pytest.approx(np.multiply([10, 20, 30], mm))
    assert np.unique(mesh.colours, axis=0).tolist() == [[1, 0, 0]]


def test_a_bambu_project_has_its_names_places_and_filaments_but_no_modifiers(tmp_path):
    inner = three_mf_model("".join(f'<object id="{n}">{three_mf_mesh(BOX)}</object>' for n in (1, 2, 3)))
    uses = ((1, "1 0 0 0 1 0 0 0 1 0 0 0"), (2, "0 1 0 -1 0 0 0 0 2 0 0 30"), (3, "9 0 0 0 9 0 0 0 9 0 0 0"))
    components = "".join(f'<component p:path="/3D/o.model" objectid="{n}" transform="{at}"/>' for n, at in uses)
    items = "".join(f'<item objectid="1" transform="1 0 0 0 1 0 0 0 1 {x} 0 0"/>' for x in (0, 100))
    settings = """<config><object id="1"><metadata key="name" value="tower.stl"/><metadata key="extruder" value="1"/>
        <part id="1" subtype="normal_part"><metadata key="name" value="base"/></part>
        <part id="2" subtype="normal_part"><metadata key="name" value="top"/><metadata key="extruder" value="2"/></part>
        <part id="3" subtype="modifier_part"/></object></config>"""
    others = {"3D/o.model": inner, "Metadata/model_settings.config": settings}
    others["Metadata/project_settings.config"] = '{"filament_colour": [\n"#FF0000",\n"#0000FF"]}'
    model = three_mf_model(f'<object id="1"><components>{components}</components></object>', items)
    source = read_source(three_mf(tmp_path / "plate.3mf", model, others))
    assert boxes_mm(source) == {
        "plate/tower_1/base": [0, 0, 0, 10, 20, 30],
        "plate/tower_1/top": [-20, 0, 30, 0, 10, 90],
        "plate/tower_2/base": [100, 0, 0, 110, 20, 30],
        "plate/tower_2/top": [80, 0, 30, 100, 10, 90],
    }
    first, second = source.roots[0].children
    assert first.product is second.product
    assert [part.product.mesh.colours[0].tolist() for part in first.children] == [[1, 0, 0], [0, 0, 1]]
    with pytest.raises(InputError, match="name the parts to label"):
        library_for(source, None)


def test_a_prusa_project_s_volumes(tmp_path):
    kinds = enumerate(["ModelPart", "SupportBlocker", "NegativeVolume"])
    volumes = "".join(
        f'<volume firstid="{12 * n}" lastid="{12 * n + 11}"><metadata key="volume_type" value="{kind}"/></volume>'
        for n, kind in kinds
    )
    mesh = three_mf_mesh(*(BOX.copy().apply_translation([50 * n, 0, 0]) for n in range(3)))
    model = three_mf_model(f'<object id="1">{mesh}</object>', '<item objectid="1"/>')
    others = {"Metadata/Slic3r_PE_model.config": f'<config><object id="1">{volumes}</object></config>'}
    read = read_mesh(three_mf(tmp_path / "a.3mf", model, others))
    assert 1000 * read.mesh.bounds_m == pytest.approx(BOX.bounds) and "not cut out" in read.notes[0]


@pytest.mark.parametrize(("last", "message"), [(1, "contains itself"), (99, "does not hold"), (31, "100,000 part")])
def test_a_3mf_beyond_the_limits_is_refused(tmp_path, last, message):
    uses = {n: f'<component objectid="{n + 1 if n < 30 else last}"/>' * 2 for n in range(1, 31)}
    resources = "".join(f'<object id="{n}"><components>{inner}</components></object>' for n, inner in uses.items())
    model = three_mf_model(f'{resources}<object id="31">{three_mf_mesh(BOX)}</object>', '<item objectid="1"/>')
    with pytest.raises(InputError, match=message):
        read_source(three_mf(tmp_path / "a.3mf", model))


def test_collada_s_unit_instances_and_polygons(tmp_path):
    paint = '<bind_material><technique_common><instance_material symbol="paint" target="#red"/></technique_common>'
    library = (
        f'<node id="n" name="channel"><instance_geometry url="#g">{paint}</bind_material></instance_geometry></node>'
    )
    nodes = """<node name="left"><instance_node url="#n"/></node><node name="right"><translate>100,5 0 0</translate>
        <rotate>0 0 1 90</rotate><scale>1 1 -2</scale><instance_node url="#n"/></node>"""
    source = read_source(collada(tmp_path / "a.dae", nodes, library))
    assert boxes_mm(source) == {
        "a/left/channel": [0, 0, 0, 600, 500, 50],
        "a/right/channel": [505, 0, -100, 1005, 600, 0],
    }
    mesh = source.roots[0].children[0].children[0].product.mesh
    assert area_mm2(mesh) == pytest.approx(100 * CHANNEL_MM2) and mesh.colours[0].tolist() == [1, 0, 0]
    with pytest.raises(InputError, match=r"places other\.dae#n"):
        read_source(collada(tmp_path / "a.dae", nodes.replace("#n", "other.dae#n", 1), library))


ROBOT = """<robot name="arm"><material name="blue"><color rgba="0 0 1 1"/></material><link name="tool0"/>
    <link name="base"><visual><origin xyz="0 0 0.05"/><geometry><cylinder radius="0.2" length="0.1"/></geometry>
      </visual>
      <collision><geometry><box size="9 9 9"/></geometry></collision></link>
    <link name="hand"><visual><geometry><mesh filename="package://arm/meshes/hand.dae"/></geometry></visual></link>
    <link name="upper"><visual><geometry><mesh filename="package://arm/meshes/upper.STL" scale="0.001 0.001 0.002"/>
      </geometry><material name="blue"/></visual></link>
    <joint name="b" type="fixed"><parent link="upper"/><child link="hand"/><origin xyz="0.1 0 0"/></joint>
    <joint name="a" type="revolute"><parent link="base"/><child link="upper"/>
      <origin xyz="0 0 0.1" rpy="1.5707963268 0 1.5707963268"/></joint></robot>"""


@pytest.fixture
def package(tmp_path):
    write(tmp_path / "arm-main/meshes/upper.STL", BOX.export(file_type="stl"))
    collada(tmp_path / "arm-main/meshes/hand.dae", '<node><instance_geometry url="#g"/></node>', metres="0.001")
    write(tmp_path / "arm-main/urdf/arm.urdf", ROBOT)
    return tmp_path / "arm-main"


def test_a_robot_s_links_stand_at_their_zero_positions(package):
    source = read_source(package / "urdf/arm.urdf")
    assert boxes_mm(source) == {
        "arm/base": [-200, -200, 0, 200, 200, 100],
        "arm/hand": [0, 100, 100, 5, 160, 150],
        "arm/upper": [0, 0, 100, 60, 10, 120],
    }
    assert [path.name for path in source.files] == ["arm.urdf", "hand.dae", "upper.STL"]
    assert library_for(source, {"upper": ["upper"]}).targets[0].mesh.colours[0].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('<link name="tool0"/>', '<xacro:include filename="a"/>', "xacro robot"),
        ('radius="0.2"', 'radius="${r}"', "xacro robot"),
        ("upper.STL", "gone.stl", "gone.stl, which is missing"),
        ('<parent link="base"/>', '<parent link="hand"/>', "loop"),
        ('xyz="0.1 0 0"', 'xyz="0,1 0 0"', "needs numbers"),
    ],
)
def test_a_robot_that_cannot_be_built_says_why(package, old, new, message):
    with pytest.raises(InputError, match=message):
        read_source(write(package / "urdf/arm.urdf", ROBOT.replace(old, new)))


def test_in_a_folder_no_shape_becomes_two_classes_and_stated_units_hold(package):
    model = three_mf_model(
        f'<object id="1">{three_mf_mesh(trimesh.creation.icosphere(1, 5))}</object>', '<item objectid="1"/>'
    )
    for name in ("upper", "ball"):
        three_mf(package / f"meshes/{name}.3mf", model)
    source = read_source(package, MeshSettings("cm"))
    sizes = {root.path: round(1000 * root.extents_m.max()) for root in source.roots}
    assert sizes == {"ball": 10, "hand": 60, "upper": 300}
    assert [note.partition(":")[0] for note in source.notes] == ["upper.3mf is left out", "arm.urdf is left out"]


def test_a_robot_can_be_clutter(package, tmp_path):
    recipe = Recipe(write(tmp_path / "ball.stl", trimesh.creation.icosphere(1).export(file_type="stl")))
    recipe = replace(recipe, clutter=replace(recipe.clutter, folder=package / "urdf"))
    (robot,), files = clutter_parts(recipe, library_for(read_source(recipe.source), None))
    assert np.ptp(robot.mesh.bounds_m, axis=0) == pytest.approx([0.4, 0.4, 0.15]) and len(files) == 3
