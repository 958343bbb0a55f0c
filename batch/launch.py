"""The command that starts a worker, which depends on how PartSynth is installed."""

import sys

PACKAGE = __name__.rsplit(".", 2)[0]


def worker_command() -> list[str]:
    # -P keeps the current folder, where any name may shadow a library, off the import path.
    if not PACKAGE.startswith("bl_ext."):
        return [sys.executable, "-P", "-m", PACKAGE, "worker"]
    import bpy

    if bpy.app.binary_path:
        return [bpy.app.binary_path, "--addons", PACKAGE, "-c", "partsynth", "worker"]
    script = "import bpy, addon_utils, importlib, sys; addon_utils.enable(sys.argv[1]); "
    return [
        sys.executable,
        "-P",
        "-c",
        script + "importlib.import_module(sys.argv[1] + '.cli').main(['worker'])",
        PACKAGE,
    ]
