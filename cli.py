"""The command line, for `partsynth ...` and `blender -c partsynth ...`."""

import argparse
import io
import sys
from collections.abc import Sequence

from .commands.generating import assets, check, doctor, export, fit, generate, init, overlays, parts, report
from .commands.validating import deploy, evaluate, gap, mix, occlude, predict, split, study, train
from .core.errors import PartSynthError
from .core.version import VERSION
from .process.long_paths import allow_long_paths


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="partsynth", description="Render labelled datasets from CAD assemblies.")
    parser.add_argument("--version", action="version", version=f"partsynth {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    making = parts, export, init, fit, assets, generate, check, report, overlays
    validating = gap, split, mix, train, predict, deploy, evaluate, occlude, study
    for command in (*making, *validating, doctor):
        command.add_to(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a part's name must not end a run in a terminal that cannot show it
        sys.stdout.reconfigure(errors="backslashreplace")
    allow_long_paths()
    try:
        arguments = build_parser().parse_args(argv)
        return arguments.run(arguments) or 0
    except SystemExit as request:  # argparse's way to end, which Blender would report as a crash
        return int(request.code or 0)
    except PartSynthError as error:
        print(f"partsynth: {error}", file=sys.stderr)
        return error.exit_status
    except OSError as error:
        print(f"partsynth: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("partsynth: stopped. The same command carries on from here.", file=sys.stderr)
        return 1
