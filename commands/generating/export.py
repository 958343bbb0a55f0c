"""`partsynth export`."""

import argparse
from pathlib import Path
from typing import Any

from .parts import add_source, opened_source


def add_to(commands: Any) -> None:
    summary = "Write a source's parts as meshes in Classes/ and Structure/, with their places in the assembly."
    parser = commands.add_parser("export", help=summary, description=summary)
    add_source(parser)
    parser.add_argument("--categories", type=Path, required=True, metavar="CategoryList.csv")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ...io.category_list import read_category_list
    from ...io.part_export import parts_of, write_part_folder
    from ...shapes.library import library_for

    selectors = read_category_list(arguments.categories)
    library = library_for(opened_source(arguments), selectors, merge_passive=True)
    write_part_folder(arguments.output, list(library.class_names.values()), parts_of(library))
    for note in library.notes:
        print(f"Note: {note}")
    print(f"Wrote {len(library.targets)} class and {len(library.passive)} passive meshes to {arguments.output}.")
