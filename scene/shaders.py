"""The node trees of parts, backdrops and the world. They are reused: new materials in each scene leak memory."""

from typing import Any, cast

import bpy

from ..core.plan import Finish
from .meshes import COLOUR_ATTRIBUTE

_FINISH_PROPERTY = "finish"


def _empty_tree(owner: Any) -> Any:
    if bpy.app.version < (5, 0):
        owner.use_nodes = True
    owner.node_tree.nodes.clear()
    return owner.node_tree


def _node(tree: Any, kind: str, inputs: dict[Any, Any] | None = None, **properties: Any) -> Any:
    node = tree.nodes.new(f"ShaderNode{kind}")
    node.location.x = 250 * len(tree.nodes)
    for name, value in properties.items():
        setattr(node, name, value)
    for socket, source in (inputs or {}).items():
        tree.links.new(source, node.inputs[socket])
    return node


def part_material(texture: Any = None) -> Any:
    """One material for all parts without a texture; it reads each object's finish from the object."""
    material = bpy.data.materials.new("PartSynth part")
    tree = _empty_tree(material)
    info = _node(tree, "ObjectInfo").outputs
    source = (
        _node(tree, "TexImage", image=texture) if texture else _node(tree, "VertexColor", layer_name=COLOUR_ATTRIBUTE)
    )
    own = source.outputs["Color"]
    colour = _node(tree, "MixRGB", {0: info["Alpha"], 1: own, 2: info["Color"]}).outputs[0]
    finish = _node(tree, "Attribute", attribute_type="OBJECT", attribute_name=_FINISH_PROPERTY).outputs["Vector"]
    roughness, specular, metalness = _node(tree, "SeparateXYZ", {0: finish}).outputs
    sockets = {"Base Color": colour, "Roughness": roughness, "Specular IOR Level": specular, "Metallic": metalness}
    _node(tree, "OutputMaterial", {0: _node(tree, "BsdfPrincipled", sockets).outputs[0]})
    return material


def apply_finish(instance: Any, finish: Finish) -> None:
    instance.color = (*finish.colour, float(not finish.own_colours))
    instance[_FINISH_PROPERTY] = [finish.roughness, finish.specular, finish.metalness]


class BackdropShader:
    """Matt colour only. Relief and gloss on the walls would take most of a picture's time."""

    def __init__(self) -> None:
        self.material = bpy.data.materials.new("PartSynth backdrop")
        tree = _empty_tree(self.material)
        self.texture = _node(tree, "TexImage")
        _node(tree, "OutputMaterial", {0: _node(tree, "BsdfDiffuse", {0: self.texture.outputs[0]}).outputs[0]})


class WorldShader:
    """An HDRI or, without one, an even sky."""

    def __init__(self) -> None:
        self.world: Any = bpy.data.worlds.new("PartSynth world")
        self._tree = tree = _empty_tree(self.world)
        self._turn = _node(tree, "Mapping", {0: _node(tree, "TexCoord").outputs["Generated"]})
        self.texture = _node(tree, "TexEnvironment", {0: self._turn.outputs[0]})
        self._background = _node(tree, "Background")
        _node(tree, "OutputWorld", {0: self._background.outputs[0]})
        # The automatic size is the HDRI's own, and costs seconds for each scene.
        self._sampling = cast(Any, self.world.cycles)
        self._sampling.sample_map_resolution = 512

    def show_hdri(self, rotation_rad: tuple[float, float, float]) -> None:
        self._turn.inputs["Rotation"].default_value = rotation_rad
        self._tree.links.new(self.texture.outputs[0], self._background.inputs[0])
        self._sampling.sampling_method = "MANUAL"

    def show_sky(self, colour: tuple[float, float, float]) -> None:
        for link in self._background.inputs[0].links:
            self._tree.links.remove(link)
        self._background.inputs[0].default_value = (*colour, 1)
        self._sampling.sampling_method = "NONE"
