"""`partsynth study`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...validation.study.kinds import COUNT
from ..generating import generate
from ..options import add_checked


def add_to(commands: Any) -> None:
    summary = "Compare training sets on one frozen test set, and write a sign-off page. The same command resumes."
    parser = commands.add_parser("study", help=summary, description=summary)
    parser.add_argument("study", type=Path, metavar="STUDY", help="a YAML file")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="default: <study>_results, beside the file")
    parser.add_argument("--set", action="append", default=[], metavar="key.path=value", help="override a study's key")
    add_checked(parser, "--workers", COUNT, "render processes (default: what suits the machine)")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ...pages.study import write_study_pages
    from ...validation.study.runner import run_study
    from ...validation.study.settings import load_study
    from ...validation.study.text import study_text

    def make_dataset(recipe: Path, out: Path, overrides: Sequence[str]) -> None:
        generate.add_to((parser := argparse.ArgumentParser()).add_subparsers())
        options = [f"--output={out}", *(f"--set={item}" for item in overrides)]
        options += [f"--workers={arguments.workers}"] if arguments.workers else []
        request = parser.parse_args(["generate", str(recipe), *options])
        request.run(request)

    file: Path = arguments.study
    study, out = load_study(file, arguments.set), arguments.output or file.with_name(f"{file.stem}_results")
    outcome = run_study(study, file, out, make_dataset)
    write_study_pages(out, outcome)
    print(study_text(outcome.results))
    print(f"Wrote {out / 'index.html'} and {out / 'sign_off.html'}")
