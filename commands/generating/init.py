"""`partsynth init`."""

import argparse
from pathlib import Path
from typing import Any

from ...core.errors import InputError

JOBS = ("bin-picking", "belt", "fixture", "backlight", "handheld")


def add_to(commands: Any) -> None:
    summary = "Write a short, commented starter recipe for a CAD file or a folder of parts."
    parser = commands.add_parser("init", help=summary, description=summary)
    parser.add_argument("source", type=Path, metavar="SOURCE")
    parser.add_argument("-o", "--output", type=Path, default=Path("recipe.yaml"), help="default: recipe.yaml")
    parser.add_argument("--for", dest="job", choices=JOBS, help="a starter for this job, sized from the parts")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ...io.files import write_text
    from ...io.sources import read_source
    from ...recipe.starter import starter_recipe

    path: Path = arguments.output
    if path.exists():
        raise InputError(f"{path} already exists and was left as it is. Name another file with -o.")
    write_text(path, starter_recipe(read_source(arguments.source), arguments.source, path.parent, arguments.job))
    print(f"Wrote {path}. Check its classes, then run `partsynth generate` on it.")
