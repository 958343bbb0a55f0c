"""`partsynth check`."""

import argparse
import json
from contextlib import closing
from pathlib import Path
from typing import Any

from .report import DATASET_HELP, add_picture_folder


def add_to(commands: Any) -> None:
    summary = "Audit every image of a dataset, from its files alone. The status is 1 if anything is wrong."
    parser = commands.add_parser("check", help=summary, description=summary)
    parser.add_argument("dataset", type=Path, metavar="OUT", help=DATASET_HELP)
    add_picture_folder(parser)
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from ...audit.dataset import open_dataset
    from ...batch.auditing import audit
    from ...batch.console import verdict_text
    from ...core.progress import ImageProgress

    with closing(ImageProgress()) as progress:
        verdict = audit(open_dataset(arguments.dataset, arguments.pictures), progress.checked).as_data()
    print(json.dumps(verdict) if arguments.json else verdict_text(verdict))
    return int(bool(verdict["faults"]))
