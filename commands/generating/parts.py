"""`partsynth parts`."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any


def add_to(commands: Any) -> None:
    summary = "List a source's assembly tree, with each part's size."
    parser = commands.add_parser("parts", help=summary, description=summary)
    add_source(parser)
    parser.add_argument(
        "--csv", type=Path, metavar="PartList.csv", help="also write a list in which to fill in classes"
    )
    parser.add_argument("--json", action="store_true", help="print every instance, as JSON")
    parser.set_defaults(run=run)


def add_source(parser: argparse.ArgumentParser) -> None:
    from ...recipe.settings import MESH_UNITS

    parser.add_argument(
        "source", type=Path, metavar="SOURCE", help="a STEP, IGES or FreeCAD file, a mesh, or a folder of them"
    )
    parser.add_argument("--unit", choices=MESH_UNITS, default="auto", help="of loose meshes (auto: glTF m, others mm)")


def opened_source(arguments: argparse.Namespace) -> Any:
    from ...io.sources import read_source
    from ...recipe.settings import MeshSettings

    source = read_source(arguments.source, MeshSettings(arguments.unit))
    for note in source.notes:
        print(f"Note: {note}", file=sys.stderr)
    return source


def run(arguments: argparse.Namespace) -> None:
    from ...io.category_list import write_part_list
    from ...io.source_listing import source_as_json, source_as_tree

    source = opened_source(arguments)
    if arguments.csv:
        write_part_list(arguments.csv, source)
        print(f"Wrote {arguments.csv}. Fill in its category column, and save it as CategoryList.csv.", file=sys.stderr)
    print(json.dumps(source_as_json(source)) if arguments.json else source_as_tree(source))
