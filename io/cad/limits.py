"""Refuse a CAD file that is beyond the limits, from its text: OpenCASCADE would hang or crash on it first."""

import mmap
import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from ...core.errors import InputError
from ...core.portable.errors import MAX_NESTING

MAX_BYTES = 4 << 30
MAX_INSTANCES = 1_000_000
_USE = re.compile(rb"NEXT_ASSEMBLY_USAGE_OCCURRENCE\s*\((?:\s*(?:(?:'[^']*+')++|\$)\s*,){3}\s*#(\d+)\s*,\s*#(\d+)")
_IGES_END = re.compile(rb"S[ \d]{7}G[ \d]{7}D[ \d]{7}P")


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB. Export the sub-assembly that you need.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty.")


def check_unpacked(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES >> 30} GiB.")


def check_iges(content: Path, path: Path) -> None:
    """OpenCASCADE would read what there is of half a file, without a word."""
    with content.open("rb") as file:
        file.seek(max(content.stat().st_size - 4096, 0))
        if not _IGES_END.search(file.read()):
            raise InputError(f"{path} is not a readable IGES file: it is cut short, or in another format.")


def check_step(content: Path, path: Path) -> None:
    """`content` is `path`, unpacked."""
    children = defaultdict(list)
    with content.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        for parent, child in _USE.findall(text):
            children[parent].append(child)
    depths: dict[bytes, int] = {}
    leaves: dict[bytes, int] = {}
    try:
        for product in TopologicalSorter(children).static_order():
            depths[product] = 1 + max((depths[child] for child in children[product]), default=-1)
            leaves[product] = sum(leaves[child] for child in children[product]) or 1
            check_extent(path, depths[product], leaves[product])
    except CycleError:
        raise InputError(f"{path} is damaged: a sub-assembly contains itself. Export it again.") from None


def check_extent(path: Path, depth: int, instances: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"{path} nests sub-assemblies more than {MAX_NESTING} deep.")
    if instances > MAX_INSTANCES:
        raise InputError(f"{path} has more than {MAX_INSTANCES:,} part instances.")
