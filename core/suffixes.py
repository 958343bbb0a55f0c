"""The kinds of file that a source can be."""

STEP_SUFFIXES = (".step", ".stp", ".p21")
MESH_SUFFIXES = (".ply", ".stl", ".obj", ".glb", ".gltf")
