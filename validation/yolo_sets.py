"""YOLO sets, as Ultralytics reads them and as Roboflow, CVAT and Label Studio export them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..core.errors import InputError
from ..io.images import pictures_below, upright_size
from ..recipe.kinds import UNSET, Names, Place, Raw
from ..recipe.text import read_yaml
from .label_files import entry_of, filled_lines, finite, read_text, whole
from .sets import ImageSet, Label, Sample, checked_classes, scene_name

NAME_FILES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names")
_SLACK = 0.5  # tools let boxes overhang the picture; pixels in place of shares go far beyond


def describes_yolo(path: Path) -> bool:
    return _is_yaml(path) or path.suffix.lower() in (".txt", ".names")


def names_file_in(folder: Path) -> Path | None:
    return next(filter(Path.is_file, (folder / name for name in NAME_FILES)), None)


def read_class_names(path: Path) -> dict[int, str]:
    """By YOLO's class index."""
    if not _is_yaml(path):
        return checked_classes(enumerate(read_text(path).rstrip().splitlines()), path)
    names = _description(path)["names"]
    with entry_of(f"{path}: names"):
        by_index = {whole(key): name for key, name in names.items()} if isinstance(names, dict) else None
    if by_index and sorted(by_index) != list(range(len(by_index))):
        raise InputError(f"{path}: the names must be numbered from 0, without gaps.")
    listed = [name for _, name in sorted(by_index.items())] if by_index else names
    return checked_classes(enumerate(Names().parse(listed, Place(f"{path}: names", path.parent))), path)


def read_yolo_sets(path: Path) -> dict[str, ImageSet]:
    """From data.yaml, or from a list of class names with the pictures around it."""
    classes, root = read_class_names(path), path.absolute().parent
    if description := _is_yaml(path) and _description(path):
        stated = {key: description.get(key, "") for key in ("train", "val", "valid", "test")}
        roots = [root / str(description.get("path", "")), root]  # `path` often is of the exporting machine
        found = {
            split: [
                picture
                for entry in Names().parse(raw, Place(f"{path}: {split}", root))
                for picture in _listed_pictures(entry, roots)
            ]
            for split, raw in stated.items()
            if raw not in UNSET
        }
    else:
        subsets = {folder.name[4:-5]: folder for folder in sorted(root.glob("obj_*_data"))}
        found = {split: pictures_below(folder) for split, folder in (subsets or {"all": root}).items()}
    keypoints = bool(description and "kpt_shape" in description)
    sets = {split: _read_set(path, classes, pictures, keypoints) for split, pictures in found.items() if pictures}
    if not sets:
        raise InputError(f"{path} leads to no pictures. YOLO labels need them, so export the set with its images.")
    return sets


def read_rows(
    path: Path, classes: Mapping[int, str], size: tuple[int, int], scored: bool = False, keypoints: bool = False
) -> Iterator[tuple[int, Label, float]]:
    """Each line's number, its box or polygon in pixels, and its score."""
    for number, line in filled_lines(path):
        with entry_of(f"{path}, line {number}"):
            index, *shares = map(finite, line.split())
            shares = shares[:4] if keypoints else shares
            # A predicted polygon cannot be told from a box with keypoints.
            if len(shares) != 5 if scored else len(shares) < 4 or len(shares) % 2:
                wanted = "a class, a box and a score (save_conf=True)" if scored else "a class and a box or polygon"
                raise ValueError(f"its {len(shares) + 1} numbers are not {wanted}")
            score = shares.pop() if scored else 1.0
            if whole(index) not in classes:
                raise ValueError(f"the class index {index:g} has no name; there are {len(classes)}, counted from 0")
            yield number, _label(int(index), shares, size), score


def _label(class_id: int, shares: Sequence[float], size: tuple[int, int]) -> Label:
    if not -_SLACK <= min(shares) <= max(shares) <= 1 + _SLACK or (len(shares) == 4 and min(shares[2:]) < 0):
        raise ValueError("YOLO's numbers are shares of the picture, from 0 to 1")
    points = [share * size[number % 2] for number, share in enumerate(shares)]
    if len(points) == 4:
        x, y, width, height = points
        return Label(class_id, (x - width / 2, y - height / 2, width, height), width * height)
    x, y = min(points[::2]), min(points[1::2])
    width, height = max(points[::2]) - x, max(points[1::2]) - y
    return Label(class_id, (x, y, width, height), width * height, outline=[points])


def _is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def _description(path: Path) -> dict[str, Raw]:
    description = read_yaml(read_text(path), str(path))
    if not isinstance(description, dict) or "names" not in description:
        raise InputError(f"{path} is not a YOLO data file: it has no `names`.")
    return description


def _listed_pictures(entry: str, roots: Sequence[Path]) -> list[Path]:
    if not (place := _located(entry, roots)):
        if entry.startswith("../"):  # Roboflow lists all three splits, whether or not it exported them
            return []
        raise InputError(f"The YOLO set in {roots[-1]} lists '{entry}', which is not there.")
    if place.is_dir():
        return pictures_below(place)
    bases = [place.parent, *roots]
    return [_located(line, bases) or place.parent / line for _, line in filled_lines(place)]


def _located(entry: str, roots: Sequence[Path]) -> Path | None:
    """Roboflow puts ../ before its paths, and CVAT data/, though neither means it."""
    entry = entry.replace("\\", "/")
    spellings = entry.removeprefix("../"), entry, entry.removeprefix("data/")
    return next(filter(Path.exists, (root / spelling for spelling in spellings for root in roots)), None)


def _read_set(origin: Path, classes: Mapping[int, str], pictures: Sequence[Path], keypoints: bool) -> ImageSet:
    files = [_labels_file(picture) for picture in pictures]
    if not any(files):
        raise InputError(f"{origin}: no picture in {pictures[0].parent} has a .txt file, beside it or under labels/.")
    samples = []
    for number, (picture, file) in enumerate(zip(pictures, files, strict=True)):
        size = upright_size(picture)
        labels = tuple(label for _, label, _ in read_rows(file, classes, size, keypoints=keypoints)) if file else ()
        samples.append(Sample(number, picture, size, scene_name(picture, origin), labels))
    return ImageSet(origin, classes, samples)


def _labels_file(picture: Path) -> Path | None:
    beside = picture.with_suffix(".txt")
    mirrored = Path("/labels/".join(beside.as_posix().rsplit("/images/", 1)))
    return next(
        filter(Path.is_file, (mirrored, beside, mirrored.with_suffix(".TXT"), beside.with_suffix(".TXT"))), None
    )
