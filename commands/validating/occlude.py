"""`partsynth occlude`."""

import argparse
from pathlib import Path
from typing import Any

from ...recipe.kinds import Number
from ..options import SET_HELP, add_checked, add_seed, add_split


def add_to(commands: Any) -> None:
    summary = "Copy a test set with a fraction of each object covered."
    parser = commands.add_parser("occlude", help=summary, description=summary)
    parser.add_argument("test", type=Path, metavar="SET", help=SET_HELP)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    add_checked(parser, "--percent", Number(1, 99, whole=True), "one copy for each", nargs="+", default=[25, 50, 75])
    text = "boxes shrink to what stays visible, as in generated datasets, or stay whole (default: visible)"
    parser.add_argument("--boxes", choices=("visible", "whole"), default="visible", help=text)
    add_split(parser)
    add_seed(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ...validation.data.occluding import occlude
    from ...validation.data.reading import labelled, open_test

    images, percents = labelled(open_test(arguments.test, arguments.split)), sorted(set(arguments.percent))
    reached = occlude(images, arguments.output, percents, arguments.seed, arguments.boxes == "whole")
    for percent, fractions in reached.items():
        more = int((fractions > percent / 100 + 0.05).sum())
        overlaps = f"; {more} that overlap others lost over 5 points more" * bool(more)
        print(f"Wrote {arguments.output / f'covered_{percent}'}: {len(fractions)} objects{overlaps}")
