"""`partsynth generate`."""

import argparse
from pathlib import Path
from typing import Any


def add_to(commands: Any) -> None:
    summary = "Make the dataset that a recipe describes. The same command resumes or extends it."
    parser = commands.add_parser("generate", help=summary, description=summary)
    parser.add_argument("recipe", type=Path, metavar="RECIPE")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="default: <recipe>_dataset, beside the recipe")
    parser.add_argument("--set", action="append", default=[], metavar="key.path=value", help="override a setting")
    parser.add_argument("--workers", type=int, default=1, metavar="N", help="render processes (default: 1)")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ..recipe.text import default_output, load_recipe

    recipe = load_recipe(arguments.recipe, arguments.set)

    from ..batch.console import generate_with_console

    generate_with_console(recipe, arguments.output or default_output(arguments.recipe), arguments.workers)
