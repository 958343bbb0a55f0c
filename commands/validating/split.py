"""`partsynth split`."""

import argparse
from pathlib import Path
from typing import Any

from ...validation.study.kinds import COUNT
from ..options import SET_HELP, add_checked


def add_to(commands: Any) -> None:
    summary = "Copy a set of photographs as a train and a test split, with no picture or scene in both."
    parser = commands.add_parser("split", help=summary, description=summary)
    parser.add_argument("photographs", type=Path, metavar="SET", help=SET_HELP)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    add_checked(parser, "--train", COUNT, "this many of the first pictures train, and the rest test", required=True)
    add_formats(parser)
    parser.set_defaults(run=run)


def add_formats(parser: argparse.ArgumentParser) -> None:
    text = "the labels to write: any of coco, yolo, voc and labelme (default: coco yolo)"
    parser.add_argument("--formats", nargs="+", metavar="NAME", help=text)


def run(arguments: argparse.Namespace) -> None:
    from ...validation.data.reading import labelled, open_all
    from ...validation.data.splitting import split
    from ...validation.data.writing import checked_formats

    formats = checked_formats(arguments.formats)
    images = labelled(open_all(arguments.photographs))
    parts = split(images, arguments.train, arguments.output, formats)
    training, test = (len(part.samples) for part in parts.values())
    print(f"Wrote {arguments.output}: {training} pictures to train on and {test} to test on")
    if copies := len(images.samples) - training - test:
        print(f"  Left out: {copies} copies of test pictures")
