"""The headless operator, from the pip package and from an installed extension."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import ROOT, contents, differing

FROM_PIP = "import bpy, partsynth; partsynth.register()"
FROM_ZIP = """
import bpy, sys
bpy.ops.extensions.package_install_files(filepath=sys.argv[3], repo='user_default', enable_on_install=True)
assert 'partsynth' not in sys.modules
"""
GENERATE = """
import sys
before = [item.name for item in bpy.data.objects], bpy.context.scene.render.engine
try:
    bpy.ops.partsynth.generate(recipe='missing.yaml', output=sys.argv[2])
    sys.exit('it did not raise')
except RuntimeError as error:
    assert 'Cannot read the recipe' in str(error)
assert bpy.ops.partsynth.generate(recipe=sys.argv[1], output=sys.argv[2]) == {'FINISHED'}
assert before == ([item.name for item in bpy.data.objects], bpy.context.scene.render.engine)
"""


@pytest.mark.parametrize("setup", [FROM_PIP, FROM_ZIP], ids=["pip", "extension"])
def test_the_operator_makes_the_same_dataset_and_raises_on_failure(blender, demo_recipe, demo_dataset, tmp_path, setup):
    builder = next(Path(find_spec("bl_pkg").origin).parent.glob("cli/blender_ext.py"))
    archive = tmp_path / "partsynth.zip"
    subprocess.run([sys.executable, builder, "build", "--source-dir", ROOT, "--output-filepath", archive], check=True)
    result = subprocess.run(
        [sys.executable, "-c", setup + GENERATE, demo_recipe, "out", archive],
        cwd=tmp_path,
        env=os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path / "profile")},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert differing(contents(tmp_path / "out"), contents(demo_dataset)) == []
