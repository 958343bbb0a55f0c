"""`partsynth worker`: what `generate` starts. It is not listed in the help."""

import argparse
from typing import Any


def add_to(commands: Any) -> None:
    commands.add_parser("worker").set_defaults(run=run)


def run(_: argparse.Namespace) -> None:
    from ..process.parent import serve

    serve()
