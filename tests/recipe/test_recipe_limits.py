"""Recipes that are too deep, too long or too new."""

import pytest

from partsynth.core.errors import InputError
from partsynth.recipe.text import parse_recipe, read_yaml, recipe_as_raw


@pytest.mark.parametrize(
    "text",
    [
        "- &a0 x\n" + "".join(f"- &a{n + 1} [[[[*a{n}]]]]\n" for n in range(200)),
        f"[&a {'x' * 100_000}{', *a' * 1000}]",
    ],
    ids=["deep", "long"],
)
def test_aliases_do_not_get_around_the_limits(text):
    with pytest.raises(InputError, match="at most 16 levels and 200000 values"):
        read_yaml(text, "recipe")


def test_a_dict_that_holds_itself_and_a_newer_recipe_are_refused(tmp_path):
    endless = {}
    endless["camera"] = endless
    with pytest.raises(InputError, match="at most 16 levels"):
        recipe_as_raw(endless)
    with pytest.raises(InputError, match="newer PartSynth"):
        parse_recipe({"setting_of_tomorrow": "1", "format": "99"}, tmp_path)
