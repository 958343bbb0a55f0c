"""`partsynth overlays`."""

import argparse
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ..options import add_predictions
from .report import PICTURES_HELP, add_picture_folder, opened, prediction_file


def add_to(commands: Any) -> None:
    summary = "Draw a dataset's labels, or a detector's predictions, on its pictures, as PNG files and contact sheets."
    parser = commands.add_parser("overlays", help=summary, description=summary)
    parser.add_argument("dataset", type=Path, metavar="OUT", help=PICTURES_HELP)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    layers = ("boxes", "masks", "poses", "depth")
    parser.add_argument("--show", nargs="*", choices=layers, default=layers[:2], help="default: boxes masks")
    parser.add_argument("--count", type=int, default=20, metavar="N", help="how many images (default: 20)")
    parser.add_argument("--step", type=int, default=1, metavar="N", help="take every Nth image")
    for name in ("procedure", "split", "class"):
        parser.add_argument(f"--{name}", dest=f"{name}_name", metavar="NAME", help=f"only images of this {name}")
    add_picture_folder(parser)
    add_predictions(parser, "draw these, and the labels dashed: ")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ...audit.sheets import Selection
    from ...batch.auditing import draw_overlays
    from ...io.output_folders import new_folder

    if min(arguments.count, arguments.step) < 1:
        raise InputError("--count and --step must be 1 or more.")
    filters = arguments.procedure_name, arguments.split_name, arguments.class_name
    selection = Selection(tuple(arguments.show), arguments.count, arguments.step, *filters)
    predictions = prediction_file(arguments, arguments.split_name)
    with opened(arguments.dataset, arguments.pictures) as dataset, new_folder(arguments.output) as folder:
        if not (count := draw_overlays(dataset, selection, folder, predictions)):
            raise InputError("No readable image matches. Check the names, or run `partsynth check` on the dataset.")
    print(f"Wrote {count} overlays and their contact sheets to {arguments.output}")
