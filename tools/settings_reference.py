"""Write docs/settings.md from the settings' declaration. A test holds the page to it."""

import json
from dataclasses import fields
from pathlib import Path

from partsynth.recipe.schema import REQUIRED, Setting, plain, settings_of
from partsynth.recipe.settings import Recipe

PAGE = Path(__file__).resolve().parents[1] / "docs/settings.md"
INTRODUCTION = """\
# Settings

Every key of a [recipe](recipes.md). Targets are the parts to label, and passive parts are all others. Values are drawn
at random from a range `[low, high]`; one number fixes the value. Keys that end in `_share` are fractions.

`tools/settings_reference.py` writes this page from the declarations in `recipe/`.
"""


def row(setting: Setting) -> str:
    shown = json.dumps(plain(setting.default), default=str).replace('"', "")
    default = "required" if setting.default is REQUIRED else "unset" if setting.default is None else f"`{shown}`"
    return f"| `{setting.key}` | {default} | {setting.help} | {setting.kind.describe()} |"


def page() -> str:
    groups = {"": Recipe} | {item.name: item.metadata["group"] for item in fields(Recipe) if "group" in item.metadata}
    lines = [INTRODUCTION]
    for name, group in groups.items():
        lines += [f"## {name or 'Top level'}", "", str(group.__doc__), ""]
        lines += ["| Key | Default | Meaning | Values |", "|---|---|---|---|"]
        lines += [*(row(item) for item in settings_of(Recipe) if item.key.rpartition(".")[0] == name), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
