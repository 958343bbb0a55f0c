"""`partsynth mix`."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...recipe.kinds import Number
from ...validation.study.kinds import COUNT
from ..options import SET_HELP, add_checked, add_seed
from .split import add_formats


def add_to(commands: Any) -> None:
    summary = "Join synthetic and real sets into one to train on, with the test pictures kept out."
    parser = commands.add_parser("mix", help=summary, description=f"{summary} A SET is {SET_HELP}.")
    sets = {"type": Path, "nargs": "+", "action": "extend", "metavar": "SET"}
    parser.add_argument("--synthetic", required=True, **sets)
    parser.add_argument("--real", required=True, **sets)
    parser.add_argument("--test", default=[], help="needed unless a real set has a test split", **sets)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    text = "0 to 1; too few real pictures are repeated (default: each once)"
    add_checked(parser, "--real-share", Number(0, 1), text, dest="real_fraction")
    add_checked(parser, "--real-images", COUNT, "use only this many of the real pictures")
    add_checked(parser, "--images", COUNT, "training pictures in all (default: every synthetic one is used)")
    parser.add_argument("--stages", action="store_true", help="write DIR/pretrain and DIR/finetune instead")
    add_checked(parser, "--size", Number(16, 8192, "px", whole=True), "resize to this longer side")
    parser.add_argument("--rename", action="append", default=[], metavar="OLD=NEW", help="a class; OLD= drops it")
    parser.add_argument("--drop-copies", action="store_true", help="leave out copies of test pictures, and go on")
    add_formats(parser)
    add_seed(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ...validation.data.mixing import Mix, mix
    from ...validation.data.writing import checked_formats

    renamed = {}
    for text in arguments.rename:
        old, equals, new = text.partition("=")
        if not equals:
            raise InputError(f"--rename needs OLD=NEW, not '{text}'.")
        renamed[old.strip()] = new.strip()
    options: dict[str, Any] = vars(arguments) | {"renamed": renamed, "formats": checked_formats(arguments.formats)}
    record = mix(Mix(**{field.name: options[field.name] for field in fields(Mix)}), arguments.output)
    print(
        f"Wrote {arguments.output}: {record['synthetic_images']} synthetic and {record['real_images']} real pictures "
        f"({record['distinct_real_images']} distinct), a real fraction of {record['real_share']:.1%}"
    )
    print(f"  Validation: {record['validation'] or 'none; data.yaml names the training pictures for it'}")
    if record["copies_left_out"]:
        print(f"  Left out: {record['copies_left_out']} copies of test pictures")
    if record["classes_not_in_real"] and record["real_images"]:
        print(f"  In no real label, so taught as background if they show: {', '.join(record['classes_not_in_real'])}")
    for name, channels in record["channels"].items():
        print(f"  Channels, {name}: mean {channels['mean']}, deviation {channels['std']}")
