"""Opening the JSON, XML and text files that hold labels or predictions."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ..images import MAX_SIDE, upright_size

MAX_BYTES = 2 << 30

# Stands around the reading of one picture's labels. The audit's notes an error and goes on; `nullcontext` does not.
Guard = Callable[[Path], AbstractContextManager[Any]]


def read_bytes(path: Path, max_bytes: int = MAX_BYTES) -> bytes:
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is over the limit of {max_bytes >> 20:,} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    try:
        return read_bytes(path, max_bytes).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in UTF-8. Save it again with that encoding.") from None


def read_document(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None


def filled_lines(path: Path) -> list[tuple[int, str]]:
    return [(number, line.strip()) for number, line in enumerate(read_text(path).splitlines(), 1) if line.strip()]


@contextmanager
def entry_of(where: object) -> Iterator[None]:
    """Names the entry in which a key is missing or a value is of the wrong kind."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{where} lacks {error}.") from None
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        raise InputError(f"{where} cannot be read: {error}.") from None


def finite(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError(f"{value} is not a finite number")
    return number


def whole(value: Any) -> int:
    if not (number := finite(value)).is_integer():
        raise ValueError(f"{value} is not a whole number")
    return int(number)


def image_id(value: Any) -> int | str:
    """12, 12.0 and "000012" are one id."""
    if isinstance(value, str):
        return int(value) if value.strip().isdecimal() else value.strip()
    return value if isinstance(value, int) else whole(value)


def pixel_box(values: Any) -> tuple[float, ...]:
    if not isinstance(values, list) or len(values) != 4 or min((box := tuple(map(finite, values)))[2:]) < 0:
        raise ValueError(f"its bbox must be x, y, width and height, not {str(values)[:80]}")
    return box


def picture_size(width: Any, height: Any, picture: Path) -> tuple[int, int]:
    """As stated. Some tools leave it out, or write 0."""
    stated = whole(width or 0), whole(height or 0)
    size = stated if all(stated) else upright_size(picture)
    if not 0 < min(size) <= max(size) <= MAX_SIDE:
        raise ValueError(f"its width and height must be from 1 to {MAX_SIDE:,}")
    return size
