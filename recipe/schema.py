"""How settings are declared, and what follows from a declaration: parsing, plain data and listings."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

from ..core.errors import InputError, suggestion
from .kinds import UNSET, Kind, Place, Raw

REQUIRED: Any = MISSING


@dataclass(frozen=True)
class Setting:
    key: str
    kind: Kind
    default: Any
    help: str
    advanced: bool
    example: Any


def setting(default: Any, kind: Kind, help: str, *, advanced: bool = False, example: Any = None) -> Any:
    """A default of None means that the value is derived, or not used; `example` is then a value to start from."""
    metadata = {"declaration": (kind, default, help, advanced, example)}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


def group(declaration: type) -> Any:
    return field(default_factory=declaration, metadata={"group": declaration})


def settings_of(declaration: Any, prefix: str = "") -> Iterator[Setting]:
    for item in fields(declaration):
        if "group" in item.metadata:
            yield from settings_of(item.metadata["group"], f"{prefix}{item.name}.")
        else:
            yield Setting(prefix + item.name, *item.metadata["declaration"])


def parse[Group](declaration: type[Group], raw: Raw, place: Place, root: type | None = None) -> Group:
    if not isinstance(raw, dict):
        example = next(settings_of(declaration)).key
        raise place.refuse(raw, f"keys with values, such as `{example}: ...`")
    root = root or declaration
    known = {item.name: item.metadata for item in fields(declaration)}  # type: ignore[arg-type]
    values = {}
    for name, value in raw.items():
        if name not in known:
            raise _unknown_key(name, list(known), place, root)
        if value in UNSET:
            continue
        if "group" in known[name]:
            values[name] = parse(known[name]["group"], value, place.child(name), root)
        else:
            values[name] = known[name]["declaration"][0].parse(value, place.child(name))
    for declared in settings_of(declaration):
        if declared.default is REQUIRED and declared.key not in values:
            raise InputError(f"The recipe lacks '{place.child(declared.key).key}'. {declared.help}")
    return declaration(**values)


def _unknown_key(name: str, siblings: list[str], place: Place, root: type) -> InputError:
    key = place.child(name).key
    elsewhere = [item.key for item in settings_of(root) if name in (item.key, item.key.rpartition(".")[2])]
    if elsewhere:
        *parents, leaf = elsewhere[0].split(".")
        where = f"indented under `{parents[-1]}:`" if parents else "at the top level, not indented"
        return InputError(f"Unknown key '{key}'. Did you mean '{elsewhere[0]}'? Write `{leaf}:` {where}.")
    return InputError(f"Unknown key '{key}'. {suggestion(name, siblings)}")


def plain(value: Any, path_text: Callable[[Path], str] = str) -> Any:
    """Settings as the lists, mappings and scalars that YAML and JSON hold."""
    if is_dataclass(value):
        return {item.name: plain(getattr(value, item.name), path_text) for item in fields(value)}
    if isinstance(value, Mapping):
        return {key: plain(item, path_text) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item, path_text) for item in value]
    return path_text(value) if isinstance(value, Path) else value
