"""Progress on standard error."""

import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def counted(items: Sequence[Item], what: str) -> Iterable[Item]:
    return tqdm(items, what, delay=2, mininterval=0.2 if sys.stderr.isatty() else 30)  # a log file needs few lines
