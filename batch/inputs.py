"""The user's files beside the source: distractor meshes, and what tells one version of any input from another."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path

from ..core.errors import InputError
from ..core.parts import Library, Part
from ..core.plan import Assets
from ..core.suffixes import MESH_SUFFIXES
from ..io.discovery import files_below
from ..io.files import file_hash
from ..recipe.settings import Recipe
from ..shapes.similarity import same_shape_among

_WHOLE_BYTES, _SAMPLE_BYTES = 16 << 20, 1 << 20
_MOST_COMBINED = 10


def clutter_parts(recipe: Recipe, library: Library) -> tuple[tuple[Part, ...], list[Path]]:
    """The meshes of clutter.folder, and every file that they were read from."""
    if not (recipe.clutter.enabled and (folder := recipe.clutter.folder)):
        return (), []
    from ..io.meshes.mesh_file import read_meshes  # trimesh loads slowly

    if not (paths := [path for path in files_below(folder) if path.suffix.lower() in MESH_SUFFIXES]):
        raise InputError(f"clutter.folder: {folder} is no folder with meshes ({', '.join(MESH_SUFFIXES)}).")
    parts, files = [], []
    for path, read in zip(paths, read_meshes(paths, recipe.meshes.unit), strict=True):
        parts.append(part := Part.centred(path.stem, read.mesh))
        files += [path, *read.companions]
        if target := same_shape_among(part, library.targets):
            raise InputError(
                f"clutter.folder: {path.name} has the shape of the target '{target.name}', and would be in the "
                "pictures without a label. Remove it from that folder."
            )
    return tuple(parts), files


def input_hashes(
    source_files: Sequence[Path], clutter_files: Sequence[Path], assets: Assets, scenery_files: Sequence[Path] = ()
) -> dict[str, str]:
    """By the key of the setting that names them."""
    environments = [environment.path for environment in assets.environments]
    whole = {"source": source_files, "clutter.folder": clutter_files, "environment.file": environments}
    whole |= {"station.scenery": scenery_files} if scenery_files else {}
    hashes: dict[str, str] = {key: _Hash.of((path, file_hash(path)) for path in paths) for key, paths in whole.items()}
    for kind in ("textures", "hdris", "photos"):
        samples = ((file.path, _sampled(file.path) + (file.member or "").encode()) for file in getattr(assets, kind))
        hashes[f"assets.{kind}"] = _Hash.of(samples)
    return hashes


class _Hash(str):
    """Of several files, whose single hashes it remembers."""

    __slots__ = ("pieces",)
    pieces: list[tuple[Path, bytes]]

    @classmethod
    def of(cls, files: Iterable[tuple[Path, bytes]]) -> "_Hash":
        pieces = list(files)
        made = cls(_joined(piece for _, piece in pieces))
        made.pieces = pieces
        return made


def could_have_been(now: str, before: str) -> bool:
    """Whether an older reader got `before` from the same files, by passing over some that are read today."""
    pieces = now.pieces if isinstance(now, _Hash) else []
    groups = [path.as_posix() if len(pieces) <= _MOST_COMBINED else path.suffix.lower() for path, _ in pieces]
    kinds = sorted(set(groups))
    choices = (some for size in range(1, len(kinds)) for some in combinations(kinds, size))
    return len(kinds) <= _MOST_COMBINED and any(
        before == _joined(piece for group, (_, piece) in zip(groups, pieces, strict=True) if group in some)
        for some in choices
    )


def _joined(pieces: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(pieces)).hexdigest()


def _sampled(path: Path) -> bytes:
    """Of a large file only the size, start, middle and end: asset libraries run to many gigabytes."""
    if (size := path.stat().st_size) <= _WHOLE_BYTES:
        return file_hash(path)
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for start in (0, size // 2, max(size - _SAMPLE_BYTES, 0)):
            file.seek(start)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.digest()
