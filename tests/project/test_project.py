"""The rules of the repository itself."""

import ast
import re
import runpy
import tomllib

from support import ROOT

from partsynth.core.version import VERSION

LAYERS = [
    "freecad",
    "core",
    "recipe",
    "labels",
    "shapes",
    "procedures",
    "sensor",
    "io",
    "audit",
    "validation",
    "scene",
    "batch",
    "commands",
    "addon",
    "operators",
    "panels",
]
WITHOUT_BLENDER = LAYERS[: LAYERS.index("scene")]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level != 1:
            yield node.level, (node.module or "").split(".")[0]
        elif isinstance(node, ast.Import):
            yield from ((0, alias.name.split(".")[0]) for alias in node.names)


def test_imports_point_one_way_and_the_lower_layers_need_no_blender():
    for rank, layer in enumerate(LAYERS):
        for path in (ROOT / layer).rglob("*.py"):
            for level, name in imports(path):
                assert name != "partsynth", f"{path}: an extension has another package name"
                assert level == 0 or name in LAYERS[:rank], f"{path} imports {name}"
                assert layer not in WITHOUT_BLENDER or name not in ("bpy", "mathutils"), path


def test_every_package_is_shipped():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [path.parent.name for path in ROOT.glob("*/__init__.py")]
    assert sorted(found) == sorted(LAYERS)
    nested = (path.parent.relative_to(ROOT).parts for name in found for path in (ROOT / name).rglob("__init__.py"))
    assert sorted(listed) == ["partsynth", *sorted(".".join(["partsynth", *parts]) for parts in nested)]


def test_the_manifest_has_the_package_s_version():
    assert tomllib.loads((ROOT / "blender_manifest.toml").read_text())["version"] == VERSION


def test_the_settings_page_is_current():
    page = runpy.run_path(str(ROOT / "tools/settings_reference.py"))["page"]()
    assert (ROOT / "docs/settings.md").read_text(encoding="utf-8") == page, "run tools/settings_reference.py"


def test_the_manual_s_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = {path: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
    for path, text in pages.items():
        assert path.name == "README.md" or f"(docs/{path.name})" in pages[ROOT / "README.md"]
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (path.parent / (name or path.name)).resolve()
            headings = re.findall(r"^#+ (.*)", pages.get(target, ""), re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
            assert target.exists() and anchor in {"", *anchors}, f"{path.name}: {name}#{anchor}"
