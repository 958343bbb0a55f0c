"""PartList.csv, CategoryList.csv and the Classes/Structure folder, for the macros and PartSynth alike.

Only the standard library: FreeCAD has nothing else that we could count on.
"""

import csv
import difflib
import io
import json
import math
import re
import shutil
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

COLUMNS = ("path", "name", "kind", "instances", "category")
POSE_KEYS = ("x", "y", "z", "roll", "pitch", "yaw")
MAX_NESTING = 100
MAX_BYTES = 256 << 20
_DELIMITERS = ",;\t"
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)$", re.IGNORECASE)
Matrix = Sequence[Sequence[float]]


class TableError(ValueError):
    """A list that cannot be read; the message says why."""


def part_list_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """A cell that a spreadsheet would run as a formula gets an apostrophe, which reading takes off again."""
    text = io.StringIO()
    csv.writer(text).writerows(["'" * bool(_FORMULA.match(str(c))) + str(c) for c in row] for row in (COLUMNS, *rows))
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")  # Excel needs the mark


def write_part_list(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Replaces an earlier list only while nobody has typed into it."""
    if path.exists():
        header, *lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines() or [b""]
        if header != ",".join(COLUMNS).encode() or not all(line.endswith(b",") for line in lines):
            raise TableError(f"{path} exists and has been edited, so it was left as it is. Rename it first.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(part_list_bytes(rows))


def read_category_list(path: Path) -> dict[str, tuple[str, ...]]:
    """Paths or names by class, in the order of the rows. Letter case does not tell classes apart."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TableError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB.")
        with path.open(encoding="utf-8-sig") as file:
            classes = _classes(path, file.readlines())
    except OSError as error:
        raise TableError(f"Cannot read the category list {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise TableError(f'{path} is not in UTF-8. Save it again as "CSV UTF-8".') from None
    except csv.Error as error:
        raise TableError(f"{path} is not valid CSV: {error}.") from None
    if not classes:
        raise TableError(f"{path}: no row has a category. Type a class name beside each part to label.")
    return {name: tuple(selectors) for name, selectors in classes.items()}


def folded(text: str) -> str:
    """For comparing names as people type them."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, or lists some if none is near."""
    by_folded, typed = {folded(name): name for name in known}, folded(word)
    near = difflib.get_close_matches(typed, by_folded, n=1) or [name for name in by_folded if typed in name]
    if near:
        return f"Did you mean '{by_folded[near[0]]}'?"
    names = list(by_folded.values())
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return f"Choose from: {', '.join(names[:20])}{more}."


def numbered(names: Sequence[str]) -> list[str]:
    """Siblings' names, with those that occur twice counted from 1, so that every path is unique."""
    totals, numbers, result = Counter(names), Counter[str](), []
    for name in names:
        step = name
        while totals[name] > 1 and step in totals:
            numbers[name] += 1
            step = f"{name}_{numbers[name]}"
        result.append(step)
    return result


class PartFolder:
    """Writes Classes/ and Structure/. They appear only once they are whole, and never replace earlier ones."""

    def __init__(self, folder: Path, class_names: Sequence[str]) -> None:
        self._folder, self._names = folder, FileNames()
        self._ids = {name: number for number, name in enumerate(class_names, 1)}

    def __enter__(self) -> "PartFolder":
        self._folder.mkdir(parents=True, exist_ok=True)
        if taken := [entry for entry in self._folder.iterdir() if entry.name.lower() in ("classes", "structure")]:
            raise TableError(f"{taken[0]} already exists and was left as it is. Remove it, or choose another folder.")
        self._stage = Path(tempfile.mkdtemp(prefix=".partsynth-", dir=self._folder))
        for kind in ("Classes", "Structure"):
            (self._stage / kind).mkdir()
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        for kind in () if error_type else ("Structure", "Classes"):
            (self._stage / kind).rename(self._folder / kind)
        shutil.rmtree(self._stage)

    def add(
        self, name: str, category: str, ply: bytes, instances: Iterable[tuple[str, Matrix]], more: Mapping[str, object]
    ) -> None:
        """Each instance is a path and the first three rows of a rigid placement, in millimetres."""
        stem = self._stage / ("Classes" if category else "Structure") / self._names.stem_for(name)
        side: dict[str, object] = {
            "name": name,
            "category": category,
            "category_id": self._ids.get(category, 0),
            **more,
        }
        side["instances"] = [
            {"path": path, **dict(zip(POSE_KEYS, _pose_values(rows), strict=True))} for path, rows in instances
        ]
        stem.with_suffix(".ply").write_bytes(ply)
        stem.with_suffix(".json").write_text(json.dumps(side, indent=1) + "\n")


def _pose_values(rows: Matrix) -> list[float]:
    """For R = Rz(yaw) Ry(pitch) Rx(roll). Roll is taken with the yaw undone, which holds at a pitch of 90 too."""
    level = math.hypot(rows[0][0], rows[1][0])
    yaw = math.atan2(rows[1][0], rows[0][0]) if level > 1e-9 else 0.0
    second = [math.cos(yaw) * y - math.sin(yaw) * x for x, y in zip(rows[0], rows[1], strict=True)]
    angles = math.atan2(-second[2], second[1]), math.atan2(-rows[2][0], level), yaw
    return [round(value, 9) + 0.0 for value in (*(row[3] for row in rows), *map(math.degrees, angles))]


class FileNames:
    """File names from part names: unique on any file system, and unable to leave their folder."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._numbers: Counter[str] = Counter()

    def stem_for(self, name: str) -> str:
        stem = base = re.sub(r"[^\w\-]+", "_", unicodedata.normalize("NFC", name))[:50].strip("_-") or "part"
        while folded(stem) in self._taken or _RESERVED_ON_WINDOWS.match(stem):
            self._numbers[base] += 1
            stem = f"{base}_{self._numbers[base] + 1}"
        self._taken.add(folded(stem))
        return stem


def _classes(path: Path, lines: list[str]) -> dict[str, list[str]]:
    start, delimiter, columns = _header(path, lines)
    classes: dict[str, list[str]] = {}
    spelling: dict[str, str] = {}
    rows = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    for cells in rows:
        row = dict(zip(columns, map(_cell_text, cells), strict=False))
        where = f"{path}, line {start + 1 + rows.line_num}"
        if any(cell.strip() for cell in cells[len(columns) :]):
            raise TableError(f"{where} has more cells than the header. Put names with '{delimiter}' in double quotes.")
        if any("\n" in row.get(column, "") for column in ("path", "name", "category")):
            raise TableError(f"{where}: a cell runs over several lines. Is a double quote not closed?")
        if (category := row.get("category")) and list(map(folded, cells)) != columns:
            if not (selector := row.get("path") or row.get("name")):
                raise TableError(f"{where} has the category '{category}' but no name or path.")
            classes.setdefault(spelling.setdefault(folded(category), category), []).append(selector)
    return classes


def _cell_text(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The header may follow a title, and tells which delimiter the file uses."""
    for number, line in enumerate(lines[:100]):
        for delimiter in _DELIMITERS:
            columns = list(map(folded, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])))
            if "category" in columns and {"name", "path"} & set(columns):
                if twice := [name for name in ("path", "name", "category") if columns.count(name) > 1]:
                    raise TableError(f"{path} has two '{twice[0]}' columns. Delete one.")
                return number, delimiter, columns
    raise TableError(f"{path} needs a header row with a 'category' column and a 'name' or 'path' column.")
