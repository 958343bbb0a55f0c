"""What can be wrong with a dataset."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core.privacy import without_folders

MOST_KEPT_OF_A_KIND = 50
DISAGREE, LEAK = "formats disagree", "scene in two splits"


class Faults:
    """Each has a place, a kind and a detail. All are counted, but only the first of each kind are kept."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.where = "dataset"
        self.counts: Counter[str] = Counter()
        self.kept: list[tuple[str, str, str]] = []
        self.edited: list[str] = []
        self.damaged: dict[str, str] = {}

    def add_damage(self, name: str, cause: str, where: str) -> None:
        """Without a cause, the file is missing. The formats' readers then need not name it again."""
        self.add(*(("unreadable file", f"{name}: {cause}") if cause else ("missing file", name)), where)
        self.damaged[name] = where

    def add(self, kind: str, detail: str, where: str = "") -> None:
        if kind.endswith(" file") and detail.partition(": ")[0] in self.damaged:
            return
        self.counts[kind] += 1
        if self.counts[kind] <= MOST_KEPT_OF_A_KIND:
            self.kept.append((where or self.where, kind, detail))

    def expect(self, holds: Any, kind: str, detail: str) -> bool:
        if not holds:
            self.add(kind, detail)
        return bool(holds)

    def merge(self, counts: dict[str, int], kept: list[list[str]]) -> None:
        for where, kind, detail in kept:
            self.add(kind, detail, where)
        self.counts.update(Counter(counts) - Counter(kind for _, kind, _ in kept))

    def name_of(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix() if path.is_relative_to(self._root) else path.name

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """Whatever goes wrong while a file is read or taken apart is that file's fault."""
        try:
            yield
        except FileNotFoundError:
            self.add("missing file", self.name_of(path))
        except Exception as error:  # damaged files make their readers raise anything
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
            self.add("unreadable file", f"{self.name_of(path)}: {without_folders(cause)[:200]}")
