"""Recipes as YAML, and `key.path=value` overrides."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from ..core.errors import InputError
from ..core.privacy import discreet_path
from ..core.version import RECIPE_FORMAT
from .kinds import UNSET, Place, Raw
from .places import PREFIX, stand_in, with_real_paths
from .schema import parse, plain, settings_of
from .settings import Recipe

MAX_BYTES = 8 << 20
MAX_DEPTH = 16
MAX_VALUES = 200_000
_LETTERS_PER_VALUE = 100
_BELT_FRAMES = 12


def load_recipe(path: Path, overrides: Sequence[str] = (), custom_procedures: tuple[str, ...] = ()) -> Recipe:
    return parse_recipe(read_recipe(path, overrides), path.absolute().parent, custom_procedures)


def read_recipe(path: Path, overrides: Sequence[str] = ()) -> Raw:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the recipe {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES or content.startswith(b"ISO-10303"):
        raise InputError(f"{path} is not a recipe (YAML, at most 8 MiB). `partsynth init` writes one for a CAD file.")
    raw = read_yaml(content, str(path)) or {}
    for override in overrides:
        key, equals, value = override.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set needs key.path=value, not '{override}'.")
        if isinstance(raw, dict):
            raw = with_value(raw, key.strip().split(".")[:MAX_DEPTH], read_yaml(value, f"--set {key}"))
    return raw


def stated_values(raw: Raw) -> dict[str, Raw]:
    """By their dotted keys."""
    found = {}
    for item in settings_of(Recipe):
        value: Any = raw
        for name in item.key.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        if value is not None:
            found[item.key] = value
    return found


def stated_keys(raw: Raw) -> frozenset[str]:
    return frozenset(key for key, value in stated_values(raw).items() if value not in UNSET)


def parse_recipe(raw: Raw, folder: Path, custom_procedures: tuple[str, ...] = ()) -> Recipe:
    stated = raw.get("format") if isinstance(raw, dict) else None
    if isinstance(stated, str) and stated.isdecimal() and float(stated) > RECIPE_FORMAT:  # before its unknown keys
        raise InputError(f"This recipe is for a newer PartSynth: its format must be at most {RECIPE_FORMAT}. Upgrade.")
    recipe = parse(Recipe, with_real_paths(raw), Place("", folder, custom_procedures))
    return _with_station_defaults(recipe, stated_keys(raw)) if "station" in (recipe.procedures or ()) else recipe


def _with_station_defaults(recipe: Recipe, stated: frozenset[str]) -> Recipe:
    """The feed follows from the keys that are given. A fixed camera sees nothing new in a second view."""
    station = recipe.station
    if "station.feed" not in stated and (station.places or station.belt_mm_per_frame):
        station = replace(station, feed="placed" if station.places else "belt")
    frames = (_BELT_FRAMES if station.feed == "belt" else 1) * (1 + len(recipe.camera.rig))
    views = recipe.views_per_scene if "views_per_scene" in stated else frames
    return replace(recipe, station=station, views_per_scene=views)


def recipe_as_raw(value: Any, depth: int = 0) -> Raw:
    """Python values as a typed recipe would hold them, so that they pass the same checks."""
    if depth > MAX_DEPTH:
        raise InputError(f"A recipe has at most {MAX_DEPTH} levels.")
    if isinstance(value, Mapping):
        return {str(key): recipe_as_raw(item, depth + 1) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [recipe_as_raw(item, depth + 1) for item in value]
    return "" if value is None else str(value)


def default_output(recipe_path: Path) -> Path:
    return recipe_path.with_name(f"{recipe_path.stem}_dataset")


def dump_yaml(data: Any, one_line: bool = False) -> str:
    style, width = (True, 2**30) if one_line else (None, 120)
    text = yaml.safe_dump(plain(data), sort_keys=False, allow_unicode=True, default_flow_style=style, width=width)
    return text.strip() if one_line else text


def path_from(folder: Path, path: Path) -> str:
    """As a recipe in that folder names it."""
    path, folder = path.resolve(), folder.resolve()
    return (path.relative_to(folder, walk_up=True) if path.anchor == folder.anchor else path).as_posix()


def portable_yaml(recipe: Recipe, folder: Path) -> str:
    """With paths inside the recipe's folder written relative to it, so that the folder can be moved."""
    return dump_yaml(plain(recipe, lambda p: p.relative_to(folder).as_posix() if p.is_relative_to(folder) else str(p)))


def dataset_yaml(recipe: Recipe, out: Path) -> str:
    """For the recipe.yaml inside a dataset, which moves with its project and names none of the folders above that."""
    text = dump_yaml(plain(recipe, lambda path: discreet_path(path, out.resolve()) or stand_in(path)))
    hint = f"# Only the machine that made this dataset knows the {PREFIX} paths. On another, put in your own.\n"
    return hint * (PREFIX in text) + text


def read_yaml(content: bytes | str, origin: str) -> Raw:
    """The document with every scalar as text. Built from parser events, so no tag can run code."""
    try:
        events = (e for e in yaml.parse(content, Loader=yaml.BaseLoader) if not isinstance(e, _FRAMING))
        reader = _Reader(events, origin)
        documents = [document for event in events if (document := reader.value(event, 0)) != ""]
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        hint = " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        if "escape" in str(error.problem) or "alias" in str(error.context):
            hint = " Put Windows paths and globs in 'single quotes'."
        if "mapping values" in str(error.problem):
            hint = " Check the indentation, and that an ordinary space follows each colon, here and in the line above."
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{origin}{line}: this is not valid YAML ({error.problem}).{hint}") from None
    except yaml.YAMLError:
        raise InputError(f"{origin} is not text in UTF-8. Save it again with that encoding.") from None
    if len(documents) > 1:
        raise InputError(f"{origin} holds several YAML documents. Remove the `---` between them.")
    return documents[0] if documents else ""


_FRAMING = (yaml.StreamStartEvent, yaml.StreamEndEvent, yaml.DocumentStartEvent, yaml.DocumentEndEvent)


class _Reader:
    def __init__(self, events: Iterator[Any], origin: str) -> None:
        self._events, self._origin = events, origin
        self._anchors: dict[str, tuple[Raw, int, int]] = {}
        self._values = self._deepest = 0

    def value(self, event: Any, depth: int) -> Raw:
        """An alias counts as all that it stands for, and a long text as many values."""
        before, deepest_before, self._deepest = self._values, self._deepest, 0
        result: Raw
        self._count(event, 1, depth)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._refuse(event, f"put the glob *{event.anchor} in 'single quotes'")
            result, size, levels = self._anchors[event.anchor]
            self._count(event, size - 1, depth + levels)
        elif isinstance(event, yaml.ScalarEvent):
            result = event.value.strip()
            self._count(event, len(result) // _LETTERS_PER_VALUE, depth)
        elif isinstance(event, yaml.SequenceStartEvent):
            result = [self.value(item, depth + 1) for item in self._items()]
        else:
            result = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = result, self._values - before, self._deepest - depth
        self._deepest = max(self._deepest, deepest_before)
        return result

    def _count(self, event: Any, values: int, depth: int) -> None:
        self._values, self._deepest = self._values + values, max(self._deepest, depth)
        if depth > MAX_DEPTH or self._values > MAX_VALUES:
            raise self._refuse(event, f"a recipe has at most {MAX_DEPTH} levels and {MAX_VALUES} values")

    def _items(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> dict[str, Raw]:
        mapping: dict[str, Raw] = {}
        for event in self._items():
            key = self.value(event, depth + 1)
            if not isinstance(key, str):
                raise self._refuse(event, "a key must be a plain word")
            if key in mapping:
                raise self._refuse(event, f"the key '{key}' is given twice")
            mapping[key] = self.value(next(self._events), depth + 1)
        return mapping

    def _refuse(self, event: Any, problem: str) -> InputError:
        return InputError(f"{self._origin}, line {event.start_mark.line + 1}: {problem}.")


def with_value(raw: Raw, keys: Sequence[str], value: Raw) -> Raw:
    if not keys:
        return value
    mapping = raw if isinstance(raw, dict) else {}
    return {**mapping, keys[0]: with_value(mapping.get(keys[0], ""), keys[1:], value)}
