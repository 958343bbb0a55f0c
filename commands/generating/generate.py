"""`partsynth generate`."""

import argparse
import signal
from pathlib import Path
from typing import Any


def add_to(commands: Any) -> None:
    summary = "Make the dataset that a recipe describes. The same command resumes or extends it."
    parser = commands.add_parser("generate", help=summary, description=summary)
    parser.add_argument("recipe", type=Path, metavar="RECIPE")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="default: <recipe>_dataset, beside the recipe")
    parser.add_argument("--set", action="append", default=[], metavar="key.path=value", help="override a setting")
    parser.add_argument("--workers", type=int, metavar="N", help="render processes (default: what suits the machine)")
    parser.add_argument("--shard", default="0/1", metavar="I/N", help="make shard I of N, from 0, in a shared folder")
    parser.add_argument(
        "--patience", type=float, metavar="SECONDS", help="replace a worker after this long without progress"
    )
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--scheduler", metavar="ADDRESS", help="render on this Dask cluster")
    either.add_argument("--estimate", action="store_true", help="only estimate time and disk space, from a short trial")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ...batch.scheduling.parallelism import Parallelism, Shard
    from ...recipe.text import default_output, parse_recipe, read_recipe, stated_keys

    raw = read_recipe(arguments.recipe, arguments.set)
    recipe = parse_recipe(raw, arguments.recipe.absolute().parent)
    parallelism = Parallelism(arguments.workers, Shard.parse(arguments.shard), arguments.scheduler, arguments.patience)
    out = arguments.output or default_output(arguments.recipe)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a queue's time limit ends a run as Ctrl-C does

    from ...batch.console import generate_with_console
    from ...batch.estimate import estimate

    if arguments.estimate:
        print(estimate(recipe, out, parallelism), flush=True)
    else:
        generate_with_console(recipe, out, parallelism, stated=stated_keys(raw))
