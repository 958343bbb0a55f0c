"""The node trees of backdrops and the world. They are reused: new materials in each scene leak memory."""

import math
from typing import Any, cast

import bpy

from ...core.plan import Glow
from .nodes import Tree


class BackdropShader:
    """Matt unless it is a bench. Relief, or gloss on the walls, would take most of a picture's time."""

    def __init__(self) -> None:
        self.material = bpy.data.materials.new("PartSynth backdrop")
        self._tree = tree = Tree(self.material)
        self.texture = tree.node("TexImage")
        self._matt = tree.node("BsdfDiffuse", {0: self.texture.outputs[0]})
        self._glossy = tree.node("BsdfPrincipled", {"Base Color": self.texture.outputs[0]})
        tree.links.new(tree.node("Tangent", direction_type="UV_MAP").outputs[0], self._glossy.inputs["Tangent"])
        self._glossy.inputs["Anisotropic Rotation"].default_value = 0.25  # highlights stretch across the grooves
        self._output = tree.node("OutputMaterial")

    def set_sheen(self, roughness: float, metalness: float, anisotropy: float) -> None:
        self._glossy.inputs["Anisotropic"].default_value = anisotropy
        self._glossy.inputs["Roughness"].default_value = roughness
        self._glossy.inputs["Metallic"].default_value = metalness
        self._tree.links.new((self._glossy if roughness < 1 else self._matt).outputs[0], self._output.inputs[0])


class WorldShader:
    """An HDRI or, without one, an even sky."""

    def __init__(self) -> None:
        self.world: Any = bpy.data.worlds.new("PartSynth world")
        self._tree = tree = Tree(self.world)
        self._turn = tree.node("Mapping", {0: tree.node("TexCoord").outputs["Generated"]})
        self.texture = tree.node("TexEnvironment", {0: self._turn.outputs[0]})
        self._background = tree.node("Background")
        tree.node("OutputWorld", {0: self._background.outputs[0]})
        # The automatic size is the HDRI's, and costs seconds for each scene.
        self._sampling = cast(Any, self.world.cycles)
        self._sampling.sample_map_resolution = 512

    def show_hdri(self, rotation_rad: tuple[float, float, float], sampled: bool) -> None:
        self._turn.inputs["Rotation"].default_value = rotation_rad
        self._tree.links.new(self.texture.outputs[0], self._background.inputs[0])
        self._sampling.sampling_method = "MANUAL" if sampled else "NONE"

    def show_sky(self, colour: tuple[float, float, float]) -> None:
        for link in self._background.inputs[0].links:
            self._tree.links.remove(link)
        self._background.inputs[0].default_value = (*colour, 1)
        self._sampling.sampling_method = "NONE"


class GlowShader:
    """For a world or a material, its `owner`. So wide a source is found without being sampled."""

    def __init__(self, owner: Any) -> None:
        self.owner, tree = owner, Tree(owner)
        incoming = tree.node("NewGeometry").outputs["Incoming"]
        seen = tree.node("VectorTransform", {0: incoming}, convert_from="WORLD", convert_to="CAMERA").outputs[0]
        self._in_cone = tree.math("GREATER_THAN", tree.vector("DOT_PRODUCT", seen, (0, 0, -1)), 0)
        is_lit = tree.math("MAXIMUM", self._in_cone, tree.node("LightPath").outputs["Is Camera Ray"])
        self._colour = tree.mix(is_lit, (0, 0, 0, 1), (1, 1, 1, 1))
        if isinstance(owner, bpy.types.World):
            tree.node("OutputWorld", {0: tree.node("Background", {0: self._colour}).outputs[0]})
            self.owner.cycles.sampling_method = "NONE"
        else:
            tree.node("OutputMaterial", {0: tree.node("Emission", {0: self._colour}).outputs[0]})
            self.owner.cycles.emission_sampling = "NONE"

    def show(self, glow: Glow) -> None:
        self._in_cone.node.inputs[1].default_value = math.cos(math.radians(glow.cone_deg))
        self._colour.node.inputs[1].default_value = (*[glow.stray] * 3, 1)
        self._colour.node.inputs[2].default_value = (*glow.colour, 1)
