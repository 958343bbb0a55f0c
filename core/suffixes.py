"""The kinds of file that a source can be."""

from pathlib import Path

STEP_SUFFIXES = (".step", ".stp", ".p21")
PACKED_SUFFIXES = (".stpz", ".step.gz", ".stp.gz")
IGES_SUFFIXES = (".iges", ".igs")
FREECAD_SUFFIX = ".fcstd"
CAD_SUFFIXES = (*STEP_SUFFIXES, *PACKED_SUFFIXES, *IGES_SUFFIXES, FREECAD_SUFFIX)
ZIP_SUFFIX = ".zip"  # a source only where it is named: in a folder it is more likely a backup
MESH_SUFFIXES = (
    ".ply",
    ".stl",
    ".obj",
    ".glb",
    ".gltf",
    ".3mf",
    ".fbx",
    ".usd",
    ".usda",
    ".usdc",
    ".usdz",
    ".dae",
    ".urdf",
)


def suffix_of(path: Path) -> str:
    """In lower case, and both halves of `.step.gz`."""
    return next((suffix for suffix in PACKED_SUFFIXES if path.name.lower().endswith(suffix)), path.suffix.lower())


def stem_of(path: Path) -> str:
    return path.name[: len(path.name) - len(suffix_of(path))]
