"""STEP's hidden items, instance colours and notes of native files; IGES, archives, and folders of CAD files."""

import gzip
import re
import shutil
import sys
import zipfile

import numpy as np
import pytest
from OCP.IGESCAFControl import IGESCAFControl_Writer
from OCP.IGESControl import IGESControl_Writer
from OCP.Interface import Interface_Static
from OCP.Quantity import Quantity_Color, Quantity_TOC_RGB
from OCP.TopAbs import TopAbs_FACE
from OCP.TopExp import TopExp_Explorer
from OCP.TopoDS import TopoDS_Builder, TopoDS_Compound
from OCP.XCAFDoc import XCAFDoc_ColorSurf, XCAFDoc_DocumentTool
from support import job_for, nut

import partsynth
from partsynth.core.errors import INSTALL_WITH_BLENDER, InputError, PartSynthError
from partsynth.core.geometry.transforms import apply
from partsynth.io import sources
from partsynth.io.cad import folders, limits, occ_process
from partsynth.io.source_listing import source_as_tree
from partsynth.io.sources import read_source
from partsynth.recipe.settings import MeshSettings
from partsynth.shapes.library import library_for

RED, GREEN, BLUE = [[1, 0, 0]], [[0, 1, 0]], [[0, 0, 1]]
ALL = ["top/pair_1/pin_1", "top/pair_1/pin_2", "top/pair_2/pin_1", "top/pair_2/pin_2", "top/plate"]
BLUE_STYLE = (
    "#9001=COLOUR_RGB('',0.,0.,1.);#9002=FILL_AREA_STYLE_COLOUR('',#9001);#9003=FILL_AREA_STYLE('',(#9002));"
    "#9004=SURFACE_STYLE_FILL_AREA(#9003);#9005=SURFACE_SIDE_STYLE('',(#9004));"
    "#9006=SURFACE_STYLE_USAGE(.BOTH.,#9005);#9007=PRESENTATION_STYLE_ASSIGNMENT((#9006));"
)


@pytest.fixture(scope="module", autouse=True)
def one_reader():
    """Starting OpenCASCADE is most of a small file's cost, so these tests share one process."""

    class Kept(occ_process.OpenCascade):
        def __exit__(self, *_):
            pass

    with pytest.MonkeyPatch.context() as patch:
        reader = Kept()
        for module in (sources, folders):
            patch.setattr(module, "OpenCascade", lambda: reader)
        yield
        occ_process.OpenCascade.__exit__(reader, None, None, None)


class Sample:
    """Two pairs of red pins, and a plate of two bodies."""

    def __init__(self, cad):
        self.document = document = cad["Document"]()
        box, at, bodies = cad["box"], cad["at"], TopoDS_Compound()
        TopoDS_Builder().MakeCompound(bodies)
        for body in (box((0, 0, 0), (40, 30, 2)), box((50, 0, 0), (70, 30, 2))):
            TopoDS_Builder().Add(bodies, body)
        self.pin, self.plate = (
            document.part("pin", box((0, 0, 0), (3, 4, 20)), (1, 0, 0)),
            document.part("plate", bodies),
        )
        self.pair = document.assembly("pair", [(self.pin, at(0, 0, 5)), (self.pin, at(10, 0, 5))])
        uses = [(self.pair, at(0, 10, 0)), (self.pair, at(0, 20, 0)), (self.plate, at(0, 0, 1))]
        self.top = document.assembly("top", uses)
        self.colours = XCAFDoc_DocumentTool.ColorTool_s(self.top)

    def paint(self, label, colour):
        self.colours.SetColor(label, Quantity_Color(*colour[0], Quantity_TOC_RGB), XCAFDoc_ColorSurf)

    def read(self, path):
        self.document.write(path)
        return read_source(path)


@pytest.fixture
def sample(cad):
    return Sample(cad)


@pytest.fixture(scope="module")
def text(cad, tmp_path_factory):
    Sample(cad).document.write(path := tmp_path_factory.mktemp("sample") / "a.step")
    return re.sub(r"\s*\n\s+", "", path.read_text())


def numbers(text, pattern):
    return re.findall(rf"(#\d+) = {pattern}", text)


def with_records(text, records, folder):
    head, _, tail = text.rpartition("ENDSEC;")
    (folder / "a.step").write_text(f"{head}{records}\nENDSEC;{tail}")
    return read_source(folder / "a.step")


def parts(source):
    return {c.path: c for c in source.walk() if not c.children}


def colours(source):
    meshes = {path: c.product.mesh for path, c in parts(source).items()}
    return {p: np.unique(m.colours, axis=0).round(3).tolist() for p, m in meshes.items() if m.colours is not None}


def bounds_mm(source):
    points = np.concatenate([apply(c.assembly_from_product, c.product.mesh.vertices_m) for c in parts(source).values()])
    return 1000 * np.array([points.min(axis=0), points.max(axis=0)])


def relation(text, rank):
    """Of a use, in the order of writing: the first pair, its two pins, the second pair, the plate."""
    use = numbers(text, "NEXT_ASSEMBLY_USAGE_OCCURRENCE")[rank]
    (shape,) = numbers(text, rf"PRODUCT_DEFINITION_SHAPE\([^;]*{use}\)")
    return re.search(rf"CONTEXT_DEPENDENT_SHAPE_REPRESENTATION\((#\d+),{shape}\)", text)[1]


def by_path(text, *ranks):
    (styled,), solid = numbers(text, "STYLED_ITEM"), numbers(text, "MANIFOLD_SOLID_BREP")[0]
    path = ",".join(relation(text, rank) for rank in ranks)
    return f"{BLUE_STYLE}#9008=CONTEXT_DEPENDENT_OVER_RIDING_STYLED_ITEM('(#1;',(#9007),{solid},{styled},({path}));"


def test_hidden_instances_are_left_out(sample, tmp_path):
    sample.paint(sample.pair.FindChild(1), GREEN)  # the writer crashes on a hidden instance without a colour
    sample.colours.SetVisibility(sample.pair.FindChild(1), False)
    source = sample.read(tmp_path / "a.step")
    assert list(parts(source)) == ["top/pair_1/pin", "top/pair_2/pin", "top/plate"]
    assert parts(source)["top/pair_2/pin"].assembly_from_product[:3, 3] * 1000 == pytest.approx([10, 20, 5])
    assert source.notes == ("a.step: hidden, and so left out: pin.",)


@pytest.mark.parametrize(
    ("records", "left", "plate_mm"),
    [
        ("#9001=INVISIBILITY(({styled}));", ALL[4:], 70),
        (BLUE_STYLE + "#9008=STYLED_ITEM('',(#9007),{tab});#9009=INVISIBILITY((#9008));", ALL, 40),
        ("#9001=INVISIBILITY(({representation}));", ALL[4:], 70),
        ("#9001=PRESENTATION_LAYER_ASSIGNMENT('','',({tab}));#9002=INVISIBILITY((#9001));", ALL, 40),
        ("#9001=PRESENTATION_LAYER_ASSIGNMENT('','',({styled}));#9002=INVISIBILITY((#9001));", ALL[4:], 70),
        (
            "#9001=PRESENTATION_LAYER_ASSIGNMENT('','',({tab},{pin}));#9002=INVISIBILITY((#9001));"
            "#9003=PRESENTATION_LAYER_ASSIGNMENT('','',({pin}));",
            ALL,
            40,
        ),
        ("{path}#9009=INVISIBILITY((#9008));", [*ALL[:2], "top/pair_2/pin", ALL[4]], 70),
        ("{pair}#9009=INVISIBILITY((#9008));", ["top/pair/pin_1", "top/pair/pin_2", ALL[4]], 70),
        ("/* #9001=INVISIBILITY(({styled})); it's off */", ALL, 70),
    ],
)
def test_the_ways_in_which_exporters_hide(text, tmp_path, records, left, plate_mm):
    pin, _, tab = numbers(text, "MANIFOLD_SOLID_BREP")
    known = {"styled": numbers(text, "STYLED_ITEM")[0], "representation": numbers(text, "ADVANCED_BREP_SHAPE")[0]}
    known["pair"] = by_path(text, 0).replace(f",{pin},", f",{numbers(text, 'SHAPE_REPRESENTATION')[1]},")
    found = parts(with_records(text, records.format(pin=pin, tab=tab, path=by_path(text, 3, 1), **known), tmp_path))
    assert list(found) == left and found["top/plate"].extents_m[0] * 1000 == pytest.approx(plate_mm)


def test_a_file_that_shows_nothing_says_so(text, tmp_path):
    with pytest.raises(InputError, match="All are hidden"):
        with_records(text, f"#9001=INVISIBILITY(({','.join(numbers(text, 'MANIFOLD_SOLID_BREP'))}));", tmp_path)


def test_instances_keep_their_colours_and_stay_one_part(sample, tmp_path):
    sample.paint(sample.pair.FindChild(2), GREEN)
    sample.paint(sample.top.FindChild(3), BLUE)
    source = sample.read(tmp_path / "a.step")
    assert colours(source) == dict(zip(ALL, [RED, GREEN, RED, GREEN, BLUE], strict=True))
    assert "pin (2x)" in source_as_tree(source) and "5 instances of 2 parts" in source_as_tree(source)
    library = library_for(source, {"pin": ["pin"]})
    assert [placed.part.model_id for placed in library.assembly] == [1, 1, 1, 1, 0] and not library.notes
    assert [placed.part.mesh.colours[0].round(3).tolist() for placed in library.assembly[:2]] == RED + GREEN


def test_a_colour_for_one_use_within_one_use_of_a_sub_assembly(text, tmp_path):
    source = with_records(text, by_path(text, 2, 3), tmp_path)
    assert colours(source) == dict(zip(ALL, [RED, RED, RED, BLUE], strict=False))


def noting(text, rank, name):
    definition = list(re.finditer(r"= PRODUCT_DEFINITION\(([^;]*)\);", text))[rank]
    noted = f"= PRODUCT_DEFINITION_WITH_ASSOCIATED_DOCUMENTS({definition[1]},(#9001));"
    noted += f"#9001=DOCUMENT('1','{name}','',#9002);#9002=DOCUMENT_TYPE('');"
    return text[: definition.start()] + noted + text[definition.end() :]


@pytest.mark.parametrize("rank", [0, 2])
@pytest.mark.parametrize("name", ["pin.CATPart", "gone.stp", "old.stp"])
def test_a_note_of_where_a_product_came_from_changes_nothing(text, tmp_path, name, rank):
    (tmp_path / "old.stp").write_text(text.replace("'plate'", "'other'"))
    source = with_records(noting(text, rank, name), "", tmp_path)
    assert list(parts(source)) == ALL and source.files == (tmp_path / "a.step",) and not source.notes


def test_a_part_that_is_left_to_a_native_file_is_an_error(shared, tmp_path):
    head = (shared / "data/step/s1-c5-214/HEAD.stp").read_text()
    (tmp_path / "HEAD.stp").write_text(head.replace("_FRONT.stp", "_FRONT.CATPart"))
    with pytest.raises(InputError, match=r"leaves 'HEAD_FRONT' to HEAD_FRONT\.CATPart"):
        read_source(tmp_path / "HEAD.stp")


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("name", ["a.stpZ", "a.step.gz", "A.STP.GZ", "zip.stpZ", "zip.zip"])
def test_compressed_step(text, tmp_path, name):
    (path := tmp_path / name).write_bytes(gzip.compress(text.encode()))
    if name.startswith("zip"):
        zipped(path, {"../cad/a.stp": text, "__MACOSX/._a.stp": "x", "readme.txt": "x"})
    source = read_source(path)
    assert list(parts(source)) == ALL and source.files == (path,) and list(tmp_path.iterdir()) == [path]
    assert bounds_mm(source) == pytest.approx(np.array([[0, 0, 1], [70, 30, 25]]))


def test_bad_archives_are_refused(text, tmp_path, monkeypatch):
    (tmp_path / "cut.stpZ").write_bytes(gzip.compress(text.encode())[:-99])
    (tmp_path / "big.stp.gz").write_bytes(gzip.compress(bytes(300_000)))
    (tmp_path / "no.FCStd").write_text(text)
    zipped(tmp_path / "big.zip", {"a.stp": bytes(150_000), "b.stp": bytes(150_000)})
    zipped(tmp_path / "none.zip", {"a.txt": "a", "b.txt": "b"})
    zipped(tmp_path / "bad.zip", {"a.stp": text, "b.stp": "b"})
    monkeypatch.setattr(limits, "MAX_BYTES", 200_000)
    messages = {"cut.stpZ": "cut short", "big.stp.gz": "unpacks to more", "big.zip": "unpacks to more"}
    messages |= {"none.zip": "holds no STEP", "bad.zip": "b.stp is not a readable", "no.FCStd": "not a FreeCAD"}
    for name, message in messages.items():
        with pytest.raises(InputError, match=f"{name}.*{message}"):
            read_source(tmp_path / name)


@pytest.mark.parametrize(("unit", "as_solids"), [("MM", False), ("IN", False), ("M", True)])
def test_iges_has_its_unit_and_faces_outwards(cad, tmp_path, unit, as_solids):
    writer, block = IGESControl_Writer(unit, as_solids), cad["box"]((1, 2, 3), (11, 22, 33))
    explorer = TopExp_Explorer(block, TopAbs_FACE)
    for turned in () if as_solids else (1, 0, 1, 1, 0, 1):  # loose surfaces, facing either way
        writer.AddShape(explorer.Current().Reversed() if turned else explorer.Current())
        explorer.Next()
    if as_solids:
        writer.AddShape(block)
    writer.Write(str(path := tmp_path / "block.IGS"))
    source = read_source(path)
    mesh = parts(source)["block"].product.mesh
    assert bounds_mm(source) == pytest.approx(np.array([[1, 2, 3], [11, 22, 33]]))
    assert np.linalg.det(1000 * mesh.triangles_m).sum() / 6 == pytest.approx(6000)
    assert (np.sum(mesh.normals * (mesh.vertices_m - mesh.bounds_m.mean(axis=0)), axis=1) > 0).all()
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="cut short"):
        read_source(path)


def test_iges_keeps_names_and_colours_and_leaves_out_what_is_blanked(cad, tmp_path):
    document, path = cad["Document"](), tmp_path / "a.iges"
    for rank, (name, colour) in enumerate({"pin": RED, "cap": BLUE, "spare": GREEN}.items()):
        document.part(name, cad["box"]((10 * rank, 0, 0), (10 * rank + 5, 5, 5 + rank)), colour[0])
    IGESCAFControl_Writer()  # which registers the setting
    Interface_Static.SetIVal_s("write.iges.brep.mode", 1)
    IGESCAFControl_Writer().Perform(document._document, str(path))
    Interface_Static.SetIVal_s("write.iges.brep.mode", 0)
    lines = path.read_text().splitlines(keepends=True)
    row = [n for n, line in enumerate(lines) if line.startswith("     186")][-2]
    lines[row] = lines[row][:64] + "01" + lines[row][66:]
    path.write_text("".join(lines))
    source = read_source(path)
    assert colours(source) == {"pin": RED, "cap": BLUE}
    assert bounds_mm(source) == pytest.approx(np.array([[0, 0, 0], [15, 5, 6]]))


def write_block(cad, path, size):
    document = cad["Document"]()
    document.part("Body1", cad["box"]((0, 0, 0), size))
    path.parent.mkdir(parents=True, exist_ok=True)
    document.write(path)


def test_each_file_of_a_folder_is_a_class(cad, text, tmp_path):
    folder = tmp_path / "parts"
    write_block(cad, folder / "block.STEP", (5, 6, 7))
    write_block(cad, folder / "step/nut.step", (9, 9, 9))
    nut(20).export(folder / "nut.stl")
    (folder / "block.FCStd").write_text("never read")
    (folder / "backup.zip").write_text("never read")
    (folder / "unit.step.gz").write_bytes(gzip.compress(text.encode()))
    job = job_for(tmp_path, source=folder)
    sizes = {part.name: 1000 * np.ptp(part.mesh.bounds_m, axis=0) for part in job.inputs.library.targets}
    assert list(job.inputs.library.class_names.values()) == list(sizes) == ["nut", "block", "unit"]
    assert sizes["nut"][2] == pytest.approx(8) and sizes["unit"] == pytest.approx([70, 30, 24])
    assert list(read_source(folder, MeshSettings(files=("step/nut.step",))).stated_classes) == ["nut"]

    write_block(cad, folder / "pin.stp", (20, 3, 4))
    source = read_source(folder)
    assert list(source.stated_classes) == ["nut", "block", "pin"] and "unit.step.gz is left out" in source.notes[0]
    hashes = job_for(tmp_path, source=folder).input_hashes
    write_block(cad, folder / "block.STEP", (5, 6, 8))
    assert job_for(tmp_path, source=folder).input_hashes["source"] != hashes["source"]


def test_classes_and_structure_may_hold_cad_files(cad, tmp_path):
    write_block(cad, tmp_path / "Classes/block.step", (5, 6, 7))
    write_block(cad, tmp_path / "Structure/rail.step", (5, 6, 70))
    (tmp_path / "machine.FCStd").write_text("never read")
    source = read_source(tmp_path)
    assert list(parts(source)) == ["block", "rail"] and list(source.stated_classes) == ["block"]


def test_an_assembly_of_references_is_read_once_as_a_folder_an_archive_or_packed(shared, tmp_path):
    folder = shutil.copytree(shared / "data/step/s1-c5-214", tmp_path / "s1", copy_function=shutil.copyfile)
    expected, whole = read_source(folder / "s1-c5-214.stp"), read_source(folder)
    archive = zipped(tmp_path / "s1.zip", {f"s1/{path.name}": path.read_bytes() for path in folder.iterdir()})
    (folder / "top.stpZ").write_bytes(gzip.compress((folder / "s1-c5-214.stp").read_bytes()))
    for source in (whole, read_source(archive), read_source(folder / "top.stpZ")):
        assert list(parts(source)) == list(parts(expected)) and (bounds_mm(source) == bounds_mm(expected)).all()
    assert len(whole.files) == 13
    assert len(library_for(whole, None).targets) == len(whole.stated_classes) and "HEAD_BACK" in whole.stated_classes
    assert all(placed.part.is_target for placed in library_for(whole, None).assembly)


def test_without_freecad_or_opencascade_the_message_names_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("FREECADCMD", str(tmp_path / "absent"))
    with pytest.raises(InputError, match=r"FreeCAD, which was not found.*FREECADCMD"):
        read_source(zipped(tmp_path / "a.FCStd", {"Document.xml": "<Document/>"}))
    (tmp_path / "OCP.py").write_text("raise ModuleNotFoundError('No module named OCP')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    for version, remedy in (((3, 13), "Install the full PartSynth zip"), ((3, 15), INSTALL_WITH_BLENDER)):
        with monkeypatch.context() as patch, pytest.raises(PartSynthError) as raised:
            patch.setattr(sys, "version_info", version)
            occ_process.OpenCascade().read(tmp_path, tmp_path, False, tmp_path)
        assert remedy in str(raised.value)


def test_the_sidebar_takes_several_cad_files(blender, cad, text, tmp_path):
    write_block(cad, tmp_path / "block.stp", (5, 6, 7))
    write_block(cad, tmp_path / "other.stp", (5, 6, 9))
    (tmp_path / "unit.step.gz").write_bytes(gzip.compress(text.encode()))
    partsynth.register()
    try:
        blender.ops.partsynth.import_parts(
            directory=f"{tmp_path}/", files=[{"name": "block.stp"}, {"name": "unit.step.gz"}]
        )
        assert {row.category for row in blender.context.scene.partsynth.rows} == {"block", "unit"}
    finally:
        partsynth.unregister()
