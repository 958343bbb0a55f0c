"""PartSynth from Python: make a dataset, with custom procedures if you like. See docs/python.md."""

import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

from .batch.console import generate_with_console
from .batch.generate import AuditError
from .batch.scheduling.parallelism import Parallelism, Shard
from .core.errors import InputError, PartSynthError
from .core.parts import Part, Placed
from .procedures.context import Procedure
from .procedures.custom import CustomArrangement, Scene
from .recipe.kinds import Raw
from .recipe.settings import PRESETS, PROCEDURES, STATION_RANDOM
from .recipe.text import parse_recipe, read_recipe, recipe_as_raw, stated_keys

__all__ = [
    "AuditError",
    "InputError",
    "Part",
    "PartSynthError",
    "Placed",
    "Procedure",
    "Scene",
    "fit",
    "generate",
    "procedure",
]


def procedure(
    *, room: bool, elevation_deg: tuple[float, float] = (12, 88)
) -> Callable[[Callable[[Scene], None]], Procedure]:
    """Turns a function that arranges a `Scene` into a procedure with that function's name.

    With `room`, the backdrop is a textured floor and walls; without, an HDRI.
    """

    def decorate(function: Callable[[Scene], None]) -> Procedure:
        name = function.__name__
        if not re.fullmatch("[a-z][a-z0-9_]*", name) or name in (*PROCEDURES, *PRESETS, STATION_RANDOM):
            raise InputError(f"'{name}' cannot name a procedure: use lower case, and no built-in name.")
        if module := sys.modules.get(function.__module__):  # the workers cannot import the user's module
            cloudpickle.register_pickle_by_value(module)
        code = function.__code__
        constants = [value for value in code.co_consts if not isinstance(value, CodeType | frozenset)]
        cells = (cell.cell_contents for cell in function.__closure__ or ())
        enclosed = [value for value in cells if isinstance(value, int | float | str)]
        fingerprint = repr((code.co_code, code.co_names, constants, enclosed, room, elevation_deg))
        return Procedure(
            name, CustomArrangement(function), "textures" if room else "hdris", elevation_deg, fingerprint=fingerprint
        )

    return decorate


def generate(
    recipe: str | os.PathLike[str] | Mapping[str, Any],
    output: str | os.PathLike[str],
    *,
    procedures: Sequence[Procedure] = (),
    workers: int | None = None,
    shard: str = "0/1",
    scheduler: str | None = None,
    patience_s: float | None = None,
) -> dict[str, Any]:
    """Make, resume or extend a dataset, and return what its dataset.json holds.

    `recipe` is a YAML file, or the same keys as a dict, whose paths are relative to the current folder. Its
    `procedures` may name those that are passed here. The other arguments are the command line's.
    Raises AuditError if the closing audit finds faults.
    """
    parallelism = Parallelism(workers, Shard.parse(shard), scheduler, patience_s)
    names = tuple(item.name for item in procedures)
    raw, folder = _read(recipe)
    return generate_with_console(
        parse_recipe(raw, folder, names), Path(output), parallelism, procedures, stated_keys(raw)
    )


def fit(
    recipe: str | os.PathLike[str] | Mapping[str, Any],
    photos: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] | None = None,
) -> list[str]:
    """Write the recipe again as `output`, fitted to a folder of photographs, and return what was seen in them."""
    from .fitting.fit import fit as fit_recipe

    raw, folder = _read(recipe)
    model_folder = Path(model) if model else None
    findings = fit_recipe(parse_recipe(raw, folder), stated_keys(raw), Path(photos), Path(output), model_folder)
    return [finding.seen for finding in findings]


def _read(recipe: str | os.PathLike[str] | Mapping[str, Any]) -> tuple[Raw, Path]:
    """With the folder that its paths start from."""
    if isinstance(recipe, Mapping):
        return recipe_as_raw(recipe), Path.cwd()
    return read_recipe(Path(recipe)), Path(recipe).absolute().parent
