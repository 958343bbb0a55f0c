"""CategoryList.csv: which parts belong to which class, as a spreadsheet saved it."""

import csv
from pathlib import Path

from ..core.errors import InputError

MAX_BYTES = 256 << 20
_DELIMITERS = ",;\t"


def read_category_list(path: Path) -> dict[str, tuple[str, ...]]:
    """Selectors by class name, in the order of the rows."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB.")
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
        classes = _classes(path, lines)
    except OSError as error:
        raise InputError(f"Cannot read the category list {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f'{path} is not in UTF-8. Save it again as "CSV UTF-8".') from None
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV: {error}.") from None
    if not classes:
        raise InputError(f"{path}: no row has a category. Type a class name beside each part to label.")
    return {name: tuple(selectors) for name, selectors in classes.items()}


def _classes(path: Path, lines: list[str]) -> dict[str, list[str]]:
    start, delimiter, columns = _header(path, lines)
    classes: dict[str, list[str]] = {}
    rows = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    for cells in rows:
        row = dict(zip(columns, (cell.strip() for cell in cells), strict=False))
        where = f"{path}, line {start + 1 + rows.line_num}"
        if any(cell.strip() for cell in cells[len(columns) :]):
            raise InputError(f"{where} has more cells than the header. Put names with '{delimiter}' in double quotes.")
        if category := row.get("category"):
            if not (selector := row.get("path") or row.get("name")):
                raise InputError(f"{where} has the category '{category}' but no name or path.")
            classes.setdefault(category, []).append(selector)
    return classes


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The header may follow a title, and tells which delimiter the file uses."""
    for number, line in enumerate(lines[:100]):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            columns = [cell.strip().casefold() for cell in cells]
            if "category" in columns and {"name", "path"} & set(columns):
                return number, delimiter, columns
    raise InputError(f"{path} needs a header row with a 'category' column and a 'name' or 'path' column.")
