"""Lists of classes, and how the names in one are found in another."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from ...core.errors import InputError
from ...core.portable.names import folded


def tidied(name: str) -> str:
    return " ".join(name.replace("\0", " ").split())


def checked_classes(pairs: Iterable[tuple[int, str]], origin: Path) -> dict[int, str]:
    """A list that gives `M` and `m` an id each has two classes."""
    classes, names = dict[int, str](), set[str]()
    for number, name in pairs:
        if not (name := tidied(name)):
            raise InputError(f"{origin}: class {number} has no name.")
        if number in classes or name in names:
            raise InputError(f"{origin} lists the class '{name}', or its id {number}, twice.")
        classes[number] = name
        names.add(name)
    if not classes:
        raise InputError(f"{origin} lists no classes.")
    return classes


def same_names(names: Iterable[str], among: Iterable[str]) -> dict[str, str]:
    """What each name is called in another list. Letter case counts only where either list tells classes apart by it."""
    ours, theirs = dict.fromkeys(names), {tidied(name): name for name in among}
    spellings = Counter(map(folded, ours)) | Counter(map(folded, theirs))
    loose = {folded(name): name for name in theirs.values() if spellings[folded(name)] == 1}
    found = ((name, theirs.get(tidied(name)) or loose.get(folded(name))) for name in ours)
    return {name: other for name, other in found if other}


def same_ids(classes: Mapping[int, str], among: Mapping[int, str]) -> dict[int, int]:
    """The id that another list has for each class, if it has the class."""
    ids, found = {name: number for number, name in among.items()}, same_names(classes.values(), among.values())
    return {number: ids[found[name]] for number, name in classes.items() if name in found}


def new_names(classes: Mapping[int, str], renamed: Mapping[str, str]) -> dict[int, str]:
    old = same_names(classes.values(), renamed)
    return {number: renamed[old[name]] if name in old else name for number, name in classes.items()}
