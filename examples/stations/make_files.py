"""Write the STEP files of the station examples: small parts, a tote with dividers, a fixture and a conveyor.

Usage: python make_files.py [FOLDER]. All lengths are millimetres.
"""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

cad = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "demo/make_assembly.py")))
at, box, cylinder, solid, X, Z = cad.at, cad.box, cad.cylinder, cad.solid, cad.X, cad.Z
ORIGIN = (0, 0, 0)


def parts(document: SimpleNamespace) -> None:
    hook = solid(cylinder(ORIGIN, Z, 34, 4), cut=[cylinder(ORIGIN, Z, 26, 4), box((0, -7, 0), (20, 7, 4))])
    angle = solid(
        box((-17, -12, 0), (17, 12, 3)),
        add=[box((-17, -12, 0), (-14, 12, 22))],
        cut=[cylinder((5, 0, 0), Z, 9, 3), cylinder((-17, 0, 13), X, 9, 3)],
    )
    shapes = {
        "ring": solid(cylinder(ORIGIN, Z, 20, 3), cut=[cylinder(ORIGIN, Z, 14, 3)]),
        "clip": hook,
        "bracket": angle,
        "nut": solid(cad.hexagon(13, 6.5), cut=[cylinder(ORIGIN, Z, 8, 7)]),
        "bolt": solid(cad.hexagon(13, 5.5), add=[cylinder((0, 0, -25), Z, 8, 25)]),
    }
    uses = [(document.part(name, shape), at(45 * n, 0, 0)) for n, (name, shape) in enumerate(shapes.items())]
    document.assembly("parts", uses)


def tote(document: SimpleNamespace) -> None:
    walls = solid(
        box((-93, -68, -3), (93, 68, 55)),
        add=[box((-99, -74, 51), (99, 74, 55))],
        cut=[box((-90, -65, 0), (90, 65, 60))],
    )
    shape = solid(walls, add=[box((19, -66, -1), (21, 66, 45)), box((20, -1, -1), (91, 1, 45))])
    document.part("tote", shape, (0.1, 0.3, 0.65))


def fixture(document: SimpleNamespace) -> None:
    """Its top is at z = 0. Nuts and bolts sit in pockets, brackets on the plate."""
    pockets = [cylinder((x, 28, -3), Z, 18, 4) for x in (-54, -18, 18, 54)]
    holes = [cylinder((x, 0, -31), Z, 10, 32) for x in (-54, -18, 18, 54)]
    plate = document.part("plate", solid(box((-85, -55, -30), (85, 55, 0)), cut=pockets + holes), (0.25, 0.25, 0.27))
    clamp = solid(box((-8, -22, 0), (8, 0, 14)), add=[box((-5, -1, 9), (5, 20, 14))])
    lever = document.part("clamp", clamp, (0.75, 0.15, 0.1))
    document.assembly("fixture", [(plate, at(*ORIGIN)), *((lever, at(x + 12, -52, 0)) for x in (-40, 40))])


def conveyor(document: SimpleNamespace) -> None:
    belt = document.part("belt", box((-400, -60, -30), (400, 60, 0)), (0.12, 0.3, 0.22))
    rail = document.part("rail", box((-400, -8, -40), (400, 8, 12)), (0.75, 0.76, 0.78))
    document.assembly("conveyor", [(belt, at(*ORIGIN)), *((rail, at(0, y, 0)) for y in (-69, 69))])


def write_all(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for build in (parts, tote, fixture, conveyor):
        build(document := cad.Document())
        document.write(folder / f"{build.__name__}.step")


if __name__ == "__main__":
    write_all(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
