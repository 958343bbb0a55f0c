"""The parts' materials. Each reads its numbers from the object: new materials in each scene leak memory."""

from typing import Any

import bpy
import numpy as np

from ...core.geometry.mesh import MaterialMesh
from ...core.plan import UNMARKED, Marks, Material, Style, style_of
from ..images import new_image
from ..meshes import COLOUR_ATTRIBUTE, EDGE_ATTRIBUTE, ROUNDED_ATTRIBUTE
from .nodes import Tree
from .patterns import circuit_pattern, print_pattern, surface_patterns

_STAIN_SHARPNESS = 2.5
_STAINED = (0.8, 0.2, 0.1, 1)  # roughness, specular and metalness
_BARE = (0.62, 0.62, 0.62, 1)
_PAD = (0.8, 0.68, 0.42, 1)
_RELIEF = (0.35, 0.3, 0.25)  # tilts the normal with the grain; a bump node would look the pattern up three times
_SOCKETS = {
    "colour": "Base Color",
    "metalness": "Metallic",
    "roughness": "Roughness",
    "transmission": "Transmission Weight",
    "ior": "IOR",
}


def apply_material(item: Any, material: Material, marks: Marks = UNMARKED) -> None:
    item.color = (*material.colour, float(not material.source_colours))
    item["sheen"] = [material.roughness, material.specular, float(material.metalness), 1 / max(material.edge_m, 1e-9)]
    if (style := style_of(material, marks)) != "plain":
        item["tile"] = [*map(float, material.offset), 1 / material.tile_m]
    if details := material.details:
        item["axis"] = [*details.axis, 2 * np.pi / details.pitch_m]
        item["centre"] = [*details.centre_m, details.ridge_slope]
        item["ridged"] = [*_middle_and_half(details.ridged_m), float(details.radial), 0.0]
        item["zone"] = [*_middle_and_half(details.zone_m), 0.0, 0.0]
        item["tone"] = [*details.zone_colour, details.zone_metalness]
    if style in ("worked", "detailed"):
        item["grain"] = [*map(float, material.grain), marks.wear]
        item["stain"] = [*map(float, marks.stain), marks.stained_fraction * (1 + 1 / _STAIN_SHARPNESS)]


def _middle_and_half(span: tuple[float, float]) -> tuple[float, float]:
    return (span[0] + span[1]) / 2, (span[1] - span[0]) / 2


def part_material(style: Style) -> Any:
    material = bpy.data.materials.new(f"PartSynth {style}")
    tree = Tree(material)
    info = tree.node("ObjectInfo").outputs
    if style == "printed":
        hue, saturation, value = tree.split(info["Color"])
        picture = _pattern(tree, new_image("Prints", print_pattern()))["Color"]
        colour = tree.node("HueSaturation", {"Hue": hue, "Saturation": saturation, "Value": value, "Color": picture})
        surface = tree.node("BsdfDiffuse", {0: colour.outputs[0]})
    elif style == "circuit":
        surface = _circuit(tree, info["Color"])
    elif style in ("clear", "refracting"):
        surface = _clear(tree, info["Color"], refracts=style == "refracting")
    else:
        source = tree.node("VertexColor", layer_name=COLOUR_ATTRIBUTE).outputs["Color"]
        colour = tree.mix(info["Alpha"], source, info["Color"])
        factors, per_edge = tree.of_object("sheen")
        sockets = {}
        if style != "plain":
            colour, factors, sockets["Normal"] = _worked(tree, colour, factors, per_edge)
        if style == "detailed":
            colour, factors, sockets["Normal"] = _detailed(tree, colour, factors, sockets["Normal"])
        sockets |= dict(zip(("Roughness", "Specular IOR Level", "Metallic"), tree.split(factors), strict=True))
        surface = tree.node("BsdfPrincipled", {"Base Color": colour, **sockets})
    tree.node("OutputMaterial", {0: surface.outputs[0]})
    return material


def file_material(content: MaterialMesh) -> tuple[Any, list[Any]]:
    """The material and its images. Where the file states no roughness, the object gives the sheen."""
    material, images = bpy.data.materials.new("PartSynth source"), []
    tree = Tree(material)
    inputs: dict[str, Any] = {"colour": tree.node("VertexColor", layer_name=COLOUR_ATTRIBUTE).outputs["Color"]}
    inputs |= content.values.items()
    for name, texture in content.textures.items():
        is_colour = name == "colour"
        pixels = texture.pixels if is_colour else np.repeat(texture.pixels / np.float32(255), 3, axis=2)
        images.append(image := new_image("Part texture", pixels))
        uv = tree.node("UVMap", uv_map=name).outputs[0]
        looked_up = tree.node("TexImage", {0: uv}, image=image, extension=texture.wrap).outputs["Color"]
        inputs[name] = (tree.vector if is_colour else tree.math)("MULTIPLY", looked_up, inputs[name])
    sockets = {_SOCKETS[name]: value for name, value in inputs.items()}
    if "roughness" not in inputs:
        sockets["Roughness"], sockets["Specular IOR Level"], _ = tree.split(tree.of_object("sheen")[0])
    tree.node("OutputMaterial", {0: tree.node("BsdfPrincipled", sockets).outputs[0]})
    return material, images


def _pattern(tree: Tree, image: Any) -> Any:
    """Projected from the part's three axes, so it needs no UVs."""
    offset, per_tile = tree.of_object("tile")
    place = tree.vector("MULTIPLY_ADD", tree.node("TexCoord").outputs["Object"], per_tile, offset)
    return tree.node("TexImage", {0: place}, image=image, projection="BOX").outputs


def _circuit(tree: Tree, mask: Any) -> Any:
    """Tracks show lighter through the solder mask. Pads are bare, and the legend is white."""
    track, pad, legend = tree.split(_pattern(tree, new_image("Circuits", circuit_pattern()))["Color"])
    colour = tree.vector("MULTIPLY", mask, tree.math("MULTIPLY_ADD", track, 1.1, 1))
    colour = tree.mix(pad, tree.mix(legend, colour, (0.8, 0.8, 0.78, 1)), _PAD)
    roughness = tree.split(tree.of_object("sheen")[0])[0]
    return tree.node("BsdfPrincipled", {"Base Color": colour, "Metallic": pad, "Roughness": roughness})


def _clear(tree: Tree, colour: Any, refracts: bool) -> Any:
    """Rays go straight on, so that what lies behind is where its label is. Steep faces are dark, as refraction makes
    them, and edges and rough faces are milky. Shadow rays never bend: Cycles finds no light through real glass.
    """
    roughness, tint = tree.split(tree.of_object("sheen")[0])[0], tree.node("Gamma", {0: colour, 1: 0.25}).outputs[0]
    steepness = tree.node("LayerWeight").outputs["Facing"]
    mirrored = tree.math("MULTIPLY_ADD", tree.math("POWER", steepness, 5), 0.96, 0.04)
    path = tree.node("LightPath").outputs
    is_light = tree.math("MAXIMUM", path["Is Shadow Ray"], path["Diffuse Depth"], clamp=True)
    least = tree.math("MULTIPLY_ADD", is_light, 0.6, 0.3)  # what refraction turns aside still lights the scene
    passed = tree.node("MapRange", {0: steepness, 1: 0.3, 2: 0.85, 3: 1, 4: least}, interpolation_type="SMOOTHSTEP")
    through = tree.node("BsdfTransparent", {0: tree.vector("MULTIPLY", tint, passed.outputs[0])}).outputs[0]
    at_edges = tree.math("MULTIPLY_ADD", _inland(tree, tree.of_object("sheen")[1]), -0.6, 0.6)
    haze = tree.math("MULTIPLY_ADD", tree.math("POWER", roughness, 2), 1.2, at_edges, clamp=True)
    body = tree.node("MixShader", {0: haze, 1: through, 2: tree.node("BsdfDiffuse", {0: tint}).outputs[0]})
    gloss = tree.node("BsdfAnisotropic", {"Color": (1, 1, 1, 1), "Roughness": roughness}).outputs[0]
    straight = tree.node("MixShader", {0: mirrored, 1: body.outputs[0], 2: gloss})
    if not refracts:
        return straight
    glass = tree.node("BsdfGlass", {"Color": tint, "Roughness": roughness, "IOR": 1.5}).outputs[0]
    return tree.node("MixShader", {0: is_light, 1: glass, 2: through})


def _detailed(tree: Tree, colour: Any, factors: Any, normal: Any) -> tuple[Any, Any, Any]:
    """The same three, with ridges on the faces that run along the axis, and a zone of another material."""
    (axis, frequency), (centre, slope), (tone, metalness) = map(tree.of_object, ("axis", "centre", "tone"))
    ridged_middle, ridged_half, radial = tree.split(tree.of_object("ridged")[0])
    zone_middle, zone_half, _ = tree.split(tree.of_object("zone")[0])
    place = tree.vector("SUBTRACT", tree.node("TexCoord").outputs["Object"], centre)
    along, away = (
        tree.vector("DOT_PRODUCT", place, axis),
        tree.vector("LENGTH", tree.vector("CROSS_PRODUCT", place, axis)),
    )
    in_zone = tree.math("COMPARE", tree.mix(radial, along, away), zone_middle, zone_half)

    in_world = tree.node("VectorTransform", {0: axis}, convert_from="OBJECT", convert_to="WORLD").outputs[0]
    runs_along = tree.math("COMPARE", tree.vector("DOT_PRODUCT", normal, in_world), 0, 0.4)
    ridged = tree.math("MULTIPLY", tree.math("COMPARE", along, ridged_middle, ridged_half), runs_along)
    depth = tree.math("MULTIPLY", ridged, slope)
    tilt = tree.math("MULTIPLY", tree.math("SINE", tree.math("MULTIPLY", along, frequency)), depth)
    shade = tree.math("MULTIPLY_ADD", tree.math("ADD", tilt, depth), -0.3, 1)
    return (
        tree.vector("MULTIPLY", tree.mix(in_zone, colour, tone), shade),
        tree.mix(in_zone, factors, tree.node("CombineXYZ", {0: 0.4, 1: 0.5, 2: metalness}).outputs[0]),
        tree.vector("MULTIPLY_ADD", in_world, tilt, normal),
    )


def _inland(tree: Tree, per_edge: Any) -> Any:
    """From 0 on a sharp outer edge to 1 beyond its rounding."""
    first, second, third = tree.split(tree.node("Attribute", attribute_name=EDGE_ATTRIBUTE).outputs["Vector"])
    return tree.math("MULTIPLY", tree.math("MINIMUM", tree.math("MINIMUM", first, second), third), per_edge, clamp=True)


def _worked(tree: Tree, colour: Any, factors: Any, per_edge: Any) -> tuple[Any, Any, Any]:
    """The colour, the sheen and the normal, with grain, stains, and edges that are rounded and worn."""
    pattern = _pattern(tree, new_image("Surfaces", surface_patterns()))
    (weights, wear), (stain, stained_fraction) = tree.of_object("grain"), tree.of_object("stain")
    grain = tree.vector("DOT_PRODUCT", tree.vector("SUBTRACT", pattern["Color"], (0.5, 0.5, 0.5)), weights)

    inland = _inland(tree, per_edge)
    rounded = tree.node("Attribute", attribute_name=ROUNDED_ATTRIBUTE).outputs["Vector"]
    in_world = tree.node(
        "VectorTransform", {0: rounded}, vector_type="NORMAL", convert_from="OBJECT", convert_to="WORLD"
    )
    normal = tree.mix(inland, in_world.outputs[0], tree.node("NewGeometry").outputs["Normal"])

    # Edges wear first, and faces only under heavy wear. Stains lie where there is least of it.
    exposed = tree.math("MULTIPLY_ADD", inland, -0.65, tree.math("MULTIPLY", wear, pattern["Alpha"]))
    worn = tree.math("MULTIPLY_ADD", exposed, 4, -0.2, clamp=True)
    stained = tree.math("SUBTRACT", stained_fraction, pattern["Alpha"])
    stained = tree.math("MULTIPLY", stained, _STAIN_SHARPNESS, clamp=True)
    stained = tree.math("MULTIPLY", stained, tree.math("MULTIPLY_ADD", stained_fraction, 0.65, 0.1, clamp=True))
    colour = tree.mix(stained, tree.mix(worn, colour, _BARE), stain)
    return (
        tree.vector("MULTIPLY_ADD", colour, grain, colour),
        tree.vector("MULTIPLY_ADD", grain, (0.5, 0, 0), tree.mix(stained, factors, _STAINED)),
        tree.vector("MULTIPLY_ADD", grain, _RELIEF, normal),
    )
