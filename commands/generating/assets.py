"""`partsynth assets`."""

import argparse
import sys
from pathlib import Path
from typing import Any

from ...core.errors import InputError

_MOST = 5000


def add_to(commands: Any) -> None:
    summary = "Fetch CC0 textures from ambientCG and indoor HDRIs from Poly Haven."
    parser = commands.add_parser("assets", help=summary, description=summary)
    parser.add_argument("--textures", type=int, default=40, metavar="N", help="how many (default 40)")
    parser.add_argument("--hdris", type=int, default=40, metavar="N", help="how many (default 40)")
    parser.add_argument("--resolution", choices=("1k", "2k", "4k"), default="2k", type=str.lower)
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="default: PartSynth's cache folder")
    parser.add_argument("--ambientcg-api", metavar="URL", help="a mirror of ambientCG's API, version 2")
    parser.add_argument("--polyhaven-api", metavar="URL", help="a mirror of Poly Haven's API")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from ...io.assets import websites
    from ...io.cache import cache_folder
    from ...io.output_folders import locked
    from ...recipe.text import dump_yaml

    if "bpy" in sys.modules and not sys.modules["bpy"].app.online_access:
        raise InputError("Blender's online access is off. Allow it in Preferences > System, or pass --online-mode.")
    if not (0 <= arguments.textures <= _MOST and 0 <= arguments.hdris <= _MOST):
        raise InputError(f"--textures and --hdris must be from 0 to {_MOST}.")
    root = (arguments.output or cache_folder().with_name("assets")).absolute()
    offers = {
        "textures": websites.textures_on_offer(arguments.ambientcg_api or websites.AMBIENTCG, arguments.resolution),
        "hdris": websites.hdris_on_offer(arguments.polyhaven_api or websites.POLY_HAVEN, arguments.resolution),
    }
    print("Textures from ambientCG. HDRIs powered by Poly Haven. All are CC0.")
    folders, failures = dict[str, Path](), 0
    with locked(root):
        for kind, offered in offers.items():
            for name, problem in websites.fetch(offered, getattr(arguments, kind), root / kind):
                if problem:
                    print(f"{name}: {problem}", file=sys.stderr, flush=True)
                    failures += 1
                else:
                    print(name, flush=True)
                    folders[kind] = root / kind
    if folders:
        print(f"\nAdd this to a recipe:\nassets: {dump_yaml(folders, one_line=True)}")
    if failures:
        print(f"partsynth: {failures} files failed. The same command tries them again.", file=sys.stderr)
    return int(bool(failures))
