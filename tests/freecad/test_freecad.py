"""The macros in a real FreeCAD 1.x: `freecadcmd` on the PATH, or named by FREECADCMD."""

import csv
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, read_json, run

from partsynth.core.errors import InputError
from partsynth.core.geometry.transforms import apply
from partsynth.io.cad.freecad_process import find_freecad, package_macros
from partsynth.io.sources import read_source

FREECAD = find_freecad()
pytestmark = pytest.mark.skipif(not FREECAD, reason="FreeCAD is not installed")


def freecad(folder, *files, program=(FREECAD,)):
    """The macros are copied, as a user does, so they can lean on nothing else of ours."""
    macros = package_macros(folder / "macros")
    paths = [macros / file if str(file).endswith(".FCMacro") else file for file in files]
    environment = os.environ | {"PARTSYNTH_FOLDER": str(folder), "FREECAD_USER_HOME": str(macros)}
    return subprocess.run(
        [*program, *paths], env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120
    )


def listed(folder):
    rows = csv.DictReader((folder / "PartList.csv").read_text().splitlines())
    return {row["name"]: (row["kind"], int(row["instances"])) for row in rows}


def test_the_freecad_route_places_as1_as_the_direct_route_does(shared, tmp_path):
    step = shared / "data/step/as1-oc-214.stp"
    freecad(tmp_path, step, "PartSynthList.FCMacro")
    run("parts", step, "--csv", tmp_path / "direct/PartList.csv")
    assert listed(tmp_path) == listed(tmp_path / "direct")
    (tmp_path / "CategoryList.csv").write_text("name;category\nl-bracket;bracket\nnut;nut\n")
    assert freecad(tmp_path, step, "PartSynthExport.FCMacro").returncode == 0
    run("export", step, "--categories", tmp_path / "CategoryList.csv", "-o", tmp_path / "direct")
    ours, theirs = ({c.path: c for c in read_source(folder).roots} for folder in (tmp_path / "direct", tmp_path))
    assert ours.keys() == theirs.keys() and len(ours) == 18
    assert list(read_source(tmp_path).stated_classes) == ["bracket", "nut"]
    for path, direct in ours.items():
        points = direct.product.mesh.vertices_m
        assert (
            np.abs(
                apply(theirs[path].assembly_from_product, points) - apply(direct.assembly_from_product, points)
            ).max()
            < 1e-5
        )
        assert theirs[path].product.mesh.bounds_m == pytest.approx(direct.product.mesh.bounds_m, abs=1e-4)


def test_bodies_links_arrays_and_nested_parts(tmp_path):
    freecad(tmp_path, ROOT / "tests/freecad/freecad_document.py")
    document = tmp_path / "machine.FCStd"
    assert "left out: spare" in freecad(tmp_path, document, "PartSynthList.FCMacro").stdout
    parts = {name: count for name, (kind, count) in listed(tmp_path).items() if kind == "part"}
    assert parts == {"block": 3, "plate": 2, "pin": 7, "ball": 4}

    (tmp_path / "CategoryList.csv").write_text("name,category\npinn,pin\n")
    refused = freecad(tmp_path, document, "PartSynthExport.FCMacro")
    assert refused.returncode == 2 and "Did you mean 'pin'" in refused.stdout and not (tmp_path / "Classes").exists()
    (tmp_path / "CategoryList.csv").write_text("name,category\npin,pin\n")
    freecad(tmp_path, document, "PartSynthExport.FCMacro")
    expected = np.array(read_json(tmp_path / "boxes.json"))
    for source in (read_source(tmp_path), direct := read_source(document)):
        placed = [(c.assembly_from_product, c.product.mesh.vertices_m) for c in source.walk() if c.product.mesh]
        boxes = np.array([[*c.min(axis=0), *c.max(axis=0)] for c in (1000 * apply(*entry) for entry in placed)])
        assert len(boxes) == len(expected)
        assert np.abs(boxes[:, None] - expected).max(axis=2).min(axis=0).max() < 0.1
    assert Counter(c.product.name for c in direct.walk() if c.product.mesh) == parts
    assert direct.notes == ("machine.FCStd: hidden, and so left out: spare.",)


LINKED = r"""
import os, FreeCAD
folder = os.environ["PARTSYNTH_FOLDER"]
part, top = FreeCAD.newDocument("part"), FreeCAD.newDocument("top")
part.addObject("Part::Box", "block").Length = 30
part.recompute()
part.saveAs(f"{folder}/cad/Kl\xf6tzchen.FCStd")
top.saveAs(f"{folder}/cad/top.FCStd")
for y in (0, 50):
    link = top.addObject("App::Link", "link")
    link.LinkedObject, link.Placement.Base = part.block, FreeCAD.Vector(0, y, 0)
top.recompute()
top.save()
"""


def test_a_document_brings_in_those_that_it_links_to(tmp_path):
    (folder := tmp_path / "cad").mkdir()
    (tmp_path / "make.py").write_text(LINKED)
    freecad(tmp_path, tmp_path / "make.py")
    source = read_source(folder)
    assert [root.path for root in source.roots] == ["block_1", "block_2"]
    assert source.roots[1].assembly_from_product[:3, 3] == pytest.approx([0, 0.05, 0])
    assert [file.name for file in source.files] == ["top.FCStd", "Klötzchen.FCStd"]
    source.files[1].unlink()
    with pytest.raises(InputError, match="the link 'link' leads nowhere"):
        read_source(folder / "top.FCStd")


IN_THE_WINDOW = """
import os, runpy, FreeCAD
from PySide import QtCore, QtWidgets
folder = os.environ.pop("PARTSYNTH_FOLDER")

def close_the_message():
    if box := QtWidgets.QApplication.activeModalWidget():
        with open(f"{folder}/messages.txt", "a") as file:
            print(getattr(box, "text", str)(), file=file)
        box.close()

def run_both():
    try:
        FreeCAD.openDocument(f"{folder}/machine.FCStd")
        runpy.run_path(f"{folder}/macros/PartSynthList.FCMacro")
        runpy.run_path(f"{folder}/macros/PartSynthExport.FCMacro")
    finally:
        os._exit(0)

timer = QtCore.QTimer(timeout=close_the_message)
timer.start(100)
QtCore.QTimer.singleShot(500, run_both)
"""


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="Xvfb is not installed")
def test_the_macros_work_in_the_window(tmp_path):
    program = ("xvfb-run", "-a", Path(FREECAD).with_name("freecad"))
    (tmp_path / "make.py").write_text((ROOT / "tests/freecad/freecad_document.py").read_text() + "os._exit(0)")
    freecad(tmp_path, tmp_path / "make.py", program=program)
    (tmp_path / "CategoryList.csv").write_text("name,category\npin,pin\n")
    (tmp_path / "drive.py").write_text(IN_THE_WINDOW)
    freecad(tmp_path, tmp_path / "drive.py", program=program)
    assert (
        "Fill in its category" in (messages := (tmp_path / "messages.txt").read_text()) and "Wrote 5 meshes" in messages
    )
    assert len(read_source(tmp_path).roots) == 16
    meshes = {c.path: c.product.mesh for c in read_source(tmp_path / "machine.FCStd").walk() if c.product.mesh}
    colours = {path: np.unique(mesh.colours, axis=0).round(3).tolist() for path, mesh in meshes.items()}
    assert colours["top/unit_1/block"] == [[1, 0, 0]] and colours["top/pin"] == [[0, 1, 0]]
    pin = next(mesh for path, mesh in meshes.items() if path.endswith("/pin_1"))
    assert ((np.abs(pin.normals[:, 2]) > 0.99) == (pin.colours[:, 2] > 0.99)).all() and pin.colours[:, 0].any()
