"""PartList.csv and CategoryList.csv."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from .errors import RefusalError
from .names import folded

COLUMNS = ("path", "name", "kind", "instances", "category")

MAX_BYTES = 256 << 20

_DELIMITERS = ",;\t"

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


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
            raise RefusalError(f"{path} exists and has been edited, so it was left as it is. Rename it first.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(part_list_bytes(rows))


def read_category_list(path: Path) -> dict[str, tuple[str, ...]]:
    """Paths or names by class, in the order of the rows. Letter case does not tell classes apart."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise RefusalError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB.")
        with path.open(encoding="utf-8-sig") as file:
            classes = _classes(path, file.readlines())
    except OSError as error:
        raise RefusalError(f"Cannot read the category list {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise RefusalError(f'{path} is not in UTF-8. Save it again as "CSV UTF-8".') from None
    except csv.Error as error:
        raise RefusalError(f"{path} is not valid CSV: {error}.") from None
    if not classes:
        raise RefusalError(f"{path}: no row has a category. Type a class name beside each part to label.")
    return {name: tuple(selectors) for name, selectors in classes.items()}


def _classes(path: Path, lines: list[str]) -> dict[str, list[str]]:
    start, delimiter, columns = _header(path, lines)
    classes: dict[str, list[str]] = {}
    spelling: dict[str, str] = {}
    rows = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    for cells in rows:
        row = dict(zip(columns, map(_cell_text, cells), strict=False))
        where = f"{path}, line {start + 1 + rows.line_num}"
        if any(cell.strip() for cell in cells[len(columns) :]):
            raise RefusalError(
                f"{where} has more cells than the header. Put names with '{delimiter}' in double quotes."
            )
        if any("\n" in row.get(column, "") for column in ("path", "name", "category")):
            raise RefusalError(f"{where}: a cell runs over several lines. Is a double quote not closed?")
        if (category := row.get("category")) and list(map(folded, cells)) != columns:
            if not (selector := row.get("path") or row.get("name")):
                raise RefusalError(f"{where} has the category '{category}' but no name or path.")
            classes.setdefault(spelling.setdefault(folded(category), category), []).append(selector)
    return classes


def _cell_text(cell: str) -> str:
    cell = unicodedata.normalize("NFC", cell.strip())
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The header may follow a title, and tells which delimiter the file uses."""
    for number, line in enumerate(lines[:100]):
        for delimiter in _DELIMITERS:
            columns = list(map(folded, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])))
            if "category" in columns and {"name", "path"} & set(columns):
                if twice := [name for name in ("path", "name", "category") if columns.count(name) > 1]:
                    raise RefusalError(f"{path} has two '{twice[0]}' columns. Delete one.")
                return number, delimiter, columns
    raise RefusalError(f"{path} needs a header row with a 'category' column and a 'name' or 'path' column.")
