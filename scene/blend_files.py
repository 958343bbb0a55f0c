"""Appending data from a .blend."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import InputError


def data_blocks(kinds: tuple[str, ...]) -> set[Any]:
    return {block for kind in kinds for block in getattr(bpy.data, kind)}


@contextmanager
def appending(path: Path) -> Iterator[tuple[Any, Any]]:
    """Gives what a .blend has and what is wanted of it, as Blender does, and then checks what came with that."""
    before = data_blocks(("materials", "images"))
    try:
        loading: Any = bpy.data.libraries.load(str(path))  # type: ignore[func-returns-value]
        with loading as lists:
            yield lists
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    for block in data_blocks(("materials", "images")) - before:
        if isinstance(block, bpy.types.Image) and not block.size[0]:
            raise InputError(f"A material's texture cannot be read: {block.filepath or block.name}")
        if isinstance(block, bpy.types.Material):
            block.displacement_method = "BUMP"  # true displacement would move the surface off its labels
