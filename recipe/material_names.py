"""Materials as they stand on a drawing, such as `brushed 304`, `zinc-plated steel` or `black anodized`."""

import re

from ..core.errors import InputError, suggestion
from ..core.portable.names import folded

CLEAR = ("glass", "clear_plastic")
METALS = ("steel", "stainless", "aluminium", "brass", "copper", "bronze", "cast_iron", "titanium")
PLATINGS = ("zinc_plated", "yellow_zinc", "nickel", "chrome", "gold")
FINISHES = ("machined", "brushed", "polished", "blasted", "cast")
# These say how a part looks, whatever lies beneath.
_COATINGS = (*PLATINGS, "galvanised", "black_oxide", "anodised", "painted", "rusty")
NAMED = (*METALS, *PLATINGS, "pcb", *CLEAR)

_SPELLINGS = {
    "steel": "mild steel, carbon steel, tool steel, spring steel, metal, s235, s355, c45, 1018, 1045, 4140",
    "stainless": "stainless steel, inox, ss, a2, a4, v2a, v4a, 303, 304, 304l, 316, 316l, 1.4301, 1.4305, 1.4404",
    "aluminium": "aluminum, alu, al, 5052, 5083, 6060, 6061, 6063, 6082, 7075",
    "copper": "cu",
    "cast_iron": "iron, grey iron, gray iron, grey cast iron, gray cast iron, ductile iron",
    "titanium": "ti",
    "zinc_plated": "zinc, zn, bzp, bright zinc, clear zinc, blue zinc, electrogalvanised, electrogalvanized",
    "yellow_zinc": "yellow chromate, yellow passivated, zinc yellow",
    "chrome": "chromed, chromium",
    "galvanised": "galvanized, hot dip, hdg",
    "black_oxide": "black oxided, black oxidised, black oxidized, blackened, blued, phosphated, black zinc",
    "anodised": "anodized, anodise, anodize",
    "painted": "paint, powder coated, powder coat, lacquered",
    "rusty": "rust, rusted",
    "plastic": "abs, pom, delrin, acetal, nylon, pa, pa6, pa66, pp, pe, hdpe, pvc, pla, ptfe, peek",
    "rubber": "nbr, epdm, silicone, tpu",
    "pcb": "pcba, fr4, fr 4, circuit board, printed circuit board",
    "glass": "borosilicate, quartz",
    "clear_plastic": "clear, transparent, acrylic, pmma, plexiglas, plexiglass, perspex",
    "polycarbonate": "polycarbonate, pc, pet, petg",
    "machined": "milled, turned",
    "polished": "shiny, mirror, glossy",
    "blasted": "bead blasted, sand blasted, shot blasted, matt, matte, frosted",
    "cast": "die cast",
}
_FILLERS = ("plated", "plating", "coated", "finish", "aisi", "t6", "alloy")
COLOURS = {
    "black": "#282828",
    "white": "#e8e8e4",
    "grey": "#8a8c8e",
    "gray": "#8a8c8e",
    "red": "#b82020",
    "orange": "#e06a18",
    "amber": "#c87820",
    "yellow": "#e8c020",
    "green": "#1e7a40",
    "blue": "#1f4e9c",
    "brown": "#6a4020",
}


def read_material(text: str, families: tuple[str, ...], key: str) -> dict[str, str]:
    """The `family`, and the `finish` and `colour` where the words give them."""
    meanings = {name.replace("_", ""): name for name in (*families, *NAMED, *COLOURS, *_FILLERS)}
    meanings |= {word.replace(" ", ""): name for name, words in _SPELLINGS.items() for word in words.split(", ")}
    words, found = re.findall(r"(?:[^\W_]|\.(?=\d))+", folded(text[:200])), []
    while words:  # the longest phrase first: black oxide is no black paint
        if not (count := next((n for n in (3, 2, 1) if "".join(words[:n]) in meanings), 0)):
            raise InputError(f"{key}: '{words[0]}' is not known. {suggestion(words[0], (*NAMED, *families))}")
        found.append(meanings["".join(words[:count])])
        del words[:count]
    colours, finishes = ([name for name in found if name in kind] for kind in (COLOURS, FINISHES))
    resin = "plastic" if colours else "clear_plastic"  # polycarbonate is clear unless it is dyed
    found = [resin if name == "polycarbonate" else name for name in found]
    names = [name for name in dict.fromkeys(found) if name not in (*colours, *finishes, *_FILLERS)]
    if clear := [name for name in CLEAR if name in names and not set(names) & {*METALS, *_COATINGS}]:
        names = clear[:1]
    names = [name for name in names if name in _COATINGS] or names or finishes[-1:]
    if len(names) > 1 or len(set(colours)) > 1 or not (names or colours):
        raise InputError(f"{key}: '{text}' must name one material, like `brushed stainless` or `red plastic`.")
    finish = [name for name in finishes if name not in names]
    stated = {"family": names, "finish": finish, "colour": [COLOURS[name] for name in colours]}
    return {key: values[0] for key, values in stated.items() if values}
