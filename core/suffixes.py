"""The kinds of file that a source can be."""

CAD_SUFFIXES = (".step", ".stp", ".p21", ".stpz", ".step.gz", ".stp.gz", ".iges", ".igs", ".fcstd")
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
