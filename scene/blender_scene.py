"""A Blender scene that shows one plan at a time, and one shot of it."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..core.geometry.transforms import UNIT_BOX_CORNERS, Array, inverse
from ..core.plan import AssetFile, Glow, Instance, Lamp, Panorama, Photo, Room, ScenePlan, Shot, State, style_of
from ..procedures.context import reach_of
from .backgrounds import even_background, panorama_background, photo_background, photo_surroundings
from .cameras import portal_data, portal_pose, set_lens
from .environment import loaded_environment
from .images import new_image, panorama_pixels, texture_pixels
from .lamps import lamp_data, set_lamp
from .meshes import fill_mesh, new_mesh
from .shaders.backdrops import BackdropShader, GlowShader, WorldShader
from .shaders.parts import apply_material, part_material
from .submeshes import submesh_data, submeshes_of

_RAYS = ("visible_camera", "visible_diffuse", "visible_glossy", "visible_transmission", "visible_shadow")


class BlenderScene:
    """`background` gives the backdrop of a shot where that lies at infinity."""

    def __init__(self, scene: Any) -> None:
        self.scene = scene
        self.background: Callable[[Shot], Array] | None = None
        self._material = cache(part_material)
        self._backdrop_shaders: list[BackdropShader] = []
        self._world = WorldShader()
        self._glow = cache(lambda kind: GlowShader(getattr(bpy.data, kind).new("PartSynth glow")))
        self._meshes: dict[object, list[Any]] = {}
        self._transient: list[Any] = []
        self._hidden: list[Any] = []
        self._on_camera: list[tuple[Any, Lamp]] = []
        self._travelling: list[tuple[Any, Instance, Array]] = []
        self._portal: Any = None
        scene.camera = self._link("Camera", bpy.data.cameras.new("PartSynth camera"))

    def show(self, plan: ScenePlan) -> None:
        """New data is made before the old is freed, so Cycles cannot mistake one for the other by its address."""
        outdated, self._transient, self._hidden, self._on_camera = self._transient, [], [], []
        self._travelling, self._portal = [], None
        needed = {(mesh.content, style_of(look, i.marks)) for i in plan.instances for mesh, look in submeshes_of(i)}
        for unused in self._meshes.keys() - needed:
            outdated += self._meshes.pop(unused)
        self._add_instances(plan, "shown", "hidden")
        for lamp in plan.lamps:
            light = self._add("Lamp", self._keep(lamp_data(lamp, partial(self._glow, "materials"))))
            set_lamp(light, lamp, np.eye(4))
            self._on_camera += [(light, lamp)] * lamp.on_camera
        self._show_backdrop(plan)
        self._add_instances(plan, "occluder")  # the order of the objects decides Cycles' noise
        bpy.data.batch_remove(outdated)

    def set_camera(self, shot: Shot) -> None:
        """Also moves what depends on the shot: parts on a belt, and lamps on the camera."""
        set_lens(self.scene, shot)
        if shot.camera.projection == "line_scan":
            if not self._portal:
                mesh, _ = map(self._keep, portal_data())
                self._portal = self._add("Line scan", mesh)
                _hide_from(self._portal, _RAYS[1:])
            self._portal.matrix_world = portal_pose(shot)
        world_from_camera = inverse(shot.camera_from_world)
        for item, instance, model_from_content in self._travelling:
            now = instance.at(shot.time)
            item.matrix_world = Matrix((now.body.world_from_model @ model_from_content).tolist())
            for name in _RAYS:
                setattr(item, name, now.state != "hidden")
        for light, lamp in self._on_camera:
            set_lamp(light, lamp, world_from_camera, shot.focus_m)

    def hide_from_viewport(self) -> None:
        """The hidden instances, for a user who looks around in the scene."""
        for item in self._hidden:
            item.hide_viewport = True

    def _add_instances(self, plan: ScenePlan, *states: State) -> None:
        for number, instance in enumerate(plan.instances, 1):
            for submesh, material in submeshes_of(instance) if instance.state in states else ():
                body, style = instance.body, style_of(material, instance.marks)
                if (key := (submesh.content, style)) not in self._meshes:
                    self._meshes[key] = submesh_data(submesh.content, style, self._material(style))
                item = self._add(f"{number:04d} {body.part.name}", self._meshes[key][0])
                item.matrix_world = Matrix((body.world_from_model @ submesh.mesh_from_content).tolist())
                item.pass_index = number
                apply_material(item, material, instance.marks)
                if instance.travel:
                    self._travelling.append((item, instance, submesh.mesh_from_content))
                if instance.state == "hidden":
                    self._hidden.append(item)
                    _hide_from(item, _RAYS)

    def _show_backdrop(self, plan: ScenePlan) -> None:
        backdrop, self.background, self.scene.world = plan.backdrop, None, self._world.world
        for collection in list(self.scene.collection.children):
            self.scene.collection.children.unlink(collection)
        if isinstance(backdrop, Room):
            self._add_room(backdrop)
        elif isinstance(backdrop, Panorama):
            pixels = panorama_pixels(backdrop)
            self._show_hdri(pixels, backdrop.rotation_rad)
            self.background = partial(panorama_background, pixels, backdrop.rotation_rad)
        elif isinstance(backdrop, Photo):
            self._show_hdri(photo_surroundings(photo := texture_pixels(backdrop.file)), (0, 0, 0))
            self.background = partial(photo_background, photo, backdrop.brightness)
        else:
            loaded = loaded_environment(backdrop.file)
            self._world.show_sky((1, 1, 1))
            self.scene.world = loaded.world or self._world.world
            self.scene.collection.children.link(loaded.collection)
        if plan.catches_shadows:
            reach = 10 * reach_of([instance.body for instance in plan.instances if instance.state != "occluder"])
            floor = self._add("Shadows", self._keep(bpy.data.meshes.new("Shadows")))
            fill_mesh(floor.data, UNIT_BOX_CORNERS[::2] * [reach, reach, 0], np.array([[0, 2, 3], [0, 3, 1]]))
            floor.is_shadow_catcher = True
            _hide_from(floor, _RAYS[1:])  # the parts keep the light that they have without it

    def _show_hdri(self, pixels: Array, rotation_rad: tuple[float, float, float], sampled: bool = True) -> None:
        self._world.texture.image = self._keep(new_image("HDRI", pixels))
        self._world.show_hdri(rotation_rad, sampled)

    def _add_room(self, room: Room) -> None:
        if isinstance(room.sky, Panorama):
            is_mirror = any(surface.metalness == 1 for surface in room.surfaces)  # it would sparkle otherwise
            self._show_hdri(panorama_pixels(room.sky), room.sky.rotation_rad, sampled=is_mirror)
        elif isinstance(room.sky, Glow):
            self._glow("worlds").show(room.sky)
            self.scene.world = self._glow("worlds").owner
            self.background = None if room.surfaces else partial(even_background, room.sky.colour)
        else:
            self._world.show_sky(room.sky)
        self._backdrop_shaders += [BackdropShader() for _ in room.surfaces[len(self._backdrop_shaders) :]]
        for surface, shader in zip(room.surfaces, self._backdrop_shaders, strict=False):
            pixels = texture_pixels(surface.texture) if isinstance(surface.texture, AssetFile) else surface.texture
            shader.texture.image = self._keep(new_image("Texture", pixels))
            shader.set_sheen(surface.roughness, surface.metalness, surface.anisotropy)
            uv = surface.uv * [1, pixels.shape[1] / pixels.shape[0]]  # an oblong texture is not stretched
            self._add("Room", self._keep(new_mesh("Room", surface.mesh, shader.material, uv)))

    def _keep(self, block: Any) -> Any:
        """Until the next plan."""
        self._transient.append(block)
        return block

    def _add(self, name: str, data: Any) -> Any:
        return self._keep(self._link(name, data))

    def _link(self, name: str, data: Any) -> Any:
        item = bpy.data.objects.new(name, data)
        self.scene.collection.objects.link(item)
        return item


def _hide_from(item: Any, rays: Iterable[str]) -> None:
    for name in rays:
        setattr(item, name, False)
