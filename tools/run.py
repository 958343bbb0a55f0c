"""Set PartSynth up in a virtual environment inside the checkout, and run something there.

    python tools/run.py demo [generate's options]    the demo dataset, in out/demo
    python tools/run.py test [pytest's options]      the tests
    python tools/run.py lint                         ruff and mypy
    python tools/run.py zips                         the Blender extension's zips, in dist/
    python tools/run.py readers                      other people's dataset readers, for the tests to use
    python tools/run.py ml                           the extra ml (PyTorch), for the tests that train

It needs only Python and pip, and installs once.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SUPPORTED = ("3.11", "3.13")  # Blender 4.5 and 5.2 each exist for one Python only
FOR_DEVELOPING = "[dev,cluster]"
INSTALL = ("-m", "pip", "install", "--quiet", "--no-compile")


def run(*command: object, folder: Path = ROOT) -> None:
    if status := subprocess.call([str(word) for word in command], cwd=folder):
        sys.exit(status)


def supported_python() -> tuple[str, str]:
    if (own := f"{sys.version_info.major}.{sys.version_info.minor}") in SUPPORTED:
        return own, sys.executable
    for version in SUPPORTED:
        if found := shutil.which(f"python{version}"):
            return version, found
    sys.exit(f"Blender's module exists only for Python {' and '.join(SUPPORTED)}. Run this script with one of them.")


def python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def environment(extras: str) -> Path:
    """The environment's Python, with PartSynth and these extras installed."""
    version, base_python = supported_python()
    folder = ROOT / f".venv-{version}"
    python = python_in(folder)
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")) + extras.encode()
    stamp = folder / f"installed-{hashlib.sha256(wanted).hexdigest()[:16]}"
    if not stamp.exists():
        print(f"Installing PartSynth and Blender (about 500 MB) into {folder.name}", flush=True)
        run(base_python, "-m", "venv", folder)
        run(python, *INSTALL, "-c", "constraints.txt", "-e", f".{extras}")
        stamp.touch()
    return python


def demo(options: list[str]) -> None:
    python, step = environment(""), ROOT / "examples/demo/demo.step"
    if not step.exists():  # a new file has a new time stamp, and would not resume the dataset
        run(python, "examples/demo/make_assembly.py", step)
    run(python, "-P", "-m", "partsynth", "generate", "examples/demo/recipe.yaml", "-o", "out/demo", *options)


def test(options: list[str]) -> None:
    run(environment(FOR_DEVELOPING), "-P", "-m", "pytest", *options)


def zips(options: list[str]) -> None:
    run(environment(FOR_DEVELOPING), "tools/build_extension.py", *options)


def readers(_: list[str]) -> None:
    folder = ROOT / ".venv-readers"
    run(supported_python()[1], "-m", "venv", folder)
    install = python_in(folder), *INSTALL
    run(*install, "-r", "tests/readers/requirements.txt")
    run(*install, "--no-deps", "-r", "tests/readers/without_dependencies.txt")


def ml(_: list[str]) -> None:
    run(environment(FOR_DEVELOPING), *INSTALL, "-c", "constraints.txt", "-e", ".[ml]")


def lint(_: list[str]) -> None:
    python = environment(FOR_DEVELOPING)
    run(python, "-P", "-m", "ruff", "check")
    run(python, "-P", "-m", "ruff", "format", "--check")
    with tempfile.TemporaryDirectory() as folder:  # mypy needs the root to have the package's name
        Path(folder, "partsynth").symlink_to(ROOT, target_is_directory=True)
        options = "--config-file", ROOT / "pyproject.toml", "--cache-dir", ROOT / ".mypy_cache"
        run(python, "-m", "mypy", *options, "-p", "partsynth", folder=Path(folder))


if __name__ == "__main__":
    actions = {"demo": demo, "test": test, "lint": lint, "zips": zips, "readers": readers, "ml": ml}
    if len(sys.argv) < 2 or sys.argv[1] not in actions:
        sys.exit(__doc__)
    actions[sys.argv[1]](sys.argv[2:])
