"""Try the extension in a real Blender executable: install it, run it headless, and click through its window.

Usage: xvfb-run -s "-screen 0 1500x1150x24" python3 check.py BLENDER EXTENSION.zip DEMO.step SCREENSHOTS
It uses a scratch profile, and needs only the standard library. docs/development.md says how to get a Blender.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TIME_ENABLING = """
import addon_utils, bpy, sys, time
name = 'bl_ext.user_default.partsynth'
addon_utils.disable(name, refresh_handled=True)
for module in [module for module in sys.modules if module.startswith(name)]:
    del sys.modules[module]
start = time.perf_counter()
__import__('importlib').import_module(name).register()
print(f'Enabling: {time.perf_counter() - start:.3f} s')
"""
SAVE_SETTINGS = """
import bpy
bpy.ops.partsynth.load_recipe(filepath='recipe.yaml')
bpy.context.scene.partsynth.output = '//from_blend'
bpy.ops.wm.save_as_mainfile(filepath=__import__('os').path.abspath('saved.blend'))
"""


def main(blender: str, archive: str, step: str, screenshots: str) -> None:
    archive, screenshots = os.path.abspath(archive), os.path.abspath(screenshots)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        environment = os.environ | {
            "BLENDER_USER_RESOURCES": str(work / "profile"),
            "PARTSYNTH_CACHE": str(work / "cache"),
        }

        def run(title: str, *arguments: str, status: int = 0) -> str:
            result = subprocess.run(
                [blender, *arguments], cwd=work, env=environment, capture_output=True, text=True, timeout=900
            )
            output = result.stdout + result.stderr
            if result.returncode != status or (not status and "Traceback" in output):
                sys.exit(f"FAILED: {title} (status {result.returncode})\n{output[-4000:]}")
            print(f"ok: {title}", flush=True)
            return output

        def script(title: str, code: str, *before: str, status: int = 0) -> str:
            return run(title, "-b", *before, "--python-exit-code", "1", "--python-expr", code, status=status)

        shutil.copy(step, work / "demo.step")
        recipe = {"source": "demo.step", "classes": ["manhole-box", "bracket"], "images": 5, "views_per_scene": 1}
        (work / "recipe.yaml").write_text(
            json.dumps(recipe | {"procedures": "all", "camera": {"width": 160, "height": 120}})
        )
        run("validate", "-c", "extension", "validate", archive)
        run("install offline", "--offline-mode", "-c", "extension", "install-file", "-r", "user_default", "-e", archive)
        print(
            run("blender -c partsynth", "-c", "partsynth", "generate", "recipe.yaml", "-o", "from_command")
            .partition("Device: ")[2]
            .splitlines()[0]
        )
        script(
            "operator with a recipe",
            "import bpy; bpy.ops.partsynth.generate(recipe='recipe.yaml', output='from_recipe')",
        )
        script("save the settings", SAVE_SETTINGS)
        script("operator with saved settings", "import bpy; bpy.ops.partsynth.generate()", str(work / "saved.blend"))
        made = [
            [path.read_bytes() for path in sorted((work / folder).glob("hdf5/*.hdf5"))]
            for folder in ("from_command", "from_recipe", "from_blend")
        ]
        if len(made[0]) != 5 or not made[0] == made[1] == made[2]:
            sys.exit("FAILED: the three headless forms gave different HDF5 files")
        run("check", "-c", "partsynth", "check", "from_command")
        run("a bad command fails", "-c", "partsynth", "generate", "missing.yaml", status=2)
        script("a bad operator call fails", "import bpy; bpy.ops.partsynth.generate(recipe='missing.yaml')", status=1)

        print(script("enable", TIME_ENABLING).partition("Enabling: ")[2].splitlines()[0])

        os.makedirs(screenshots, exist_ok=True)
        script("no splash", "import bpy; bpy.context.preferences.view.show_splash = False; bpy.ops.wm.save_userpref()")
        window = "--enable-event-simulate", "-p", "0", "0", "1500", "1150"
        clicks = str(Path(__file__).resolve().with_name("clicks.py"))
        output = run("the window", *window, "--python", clicks, "--", screenshots)
        print("\n".join(line for line in output.splitlines() if line.startswith("clicks:")))


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
