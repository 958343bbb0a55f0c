"""A Blender scene that shows one plan at a time."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..core.frame import Labels
from ..core.geometry import Array, inverse, looking_along, pose
from ..core.mesh import Mesh, Skin
from ..core.plan import AssetFile, Finish, Lamp, Room, ScenePlan
from .images import hdri_pixels, new_image, texture_pixels
from .meshes import new_mesh
from .shaders import BackdropShader, WorldShader, apply_finish, part_material
from .skins import skin_data

_OPENCV_FROM_BLENDER = np.diag([1.0, -1, -1, 1])
_LIGHT_TYPES: dict[str, Any] = {"sun": "SUN", "point": "POINT", "plane": "AREA"}
_SENSOR_WIDTH_MM = 36.0
_AMBIENT_IRRADIANCE = np.pi  # from surroundings whose mean radiance is 1


class Stage:
    def __init__(self, scene: Any) -> None:
        self.scene = scene
        self._part_material = part_material()
        self._backdrop_shaders: list[BackdropShader] = []
        self._world = WorldShader()
        self._meshes: dict[object, list[Any]] = {}
        self._transient: list[Any] = []
        scene.world = self._world.world
        scene.camera = self._link("Camera", bpy.data.cameras.new("PartSynth camera"))

    def show(self, plan: ScenePlan) -> None:
        """New data is made before the old is freed, so Cycles cannot mistake one for the other by its address."""
        outdated, self._transient = self._transient, []
        drawn = [_skins(body.part.mesh, finish) for body, finish in zip(plan.bodies, plan.finishes, strict=True)]
        for unused in self._meshes.keys() - {skin.content for skins in drawn for skin in skins}:
            outdated += self._meshes.pop(unused)
        for number, (body, finish, skins) in enumerate(zip(plan.bodies, plan.finishes, drawn, strict=True), 1):
            for skin in skins:
                if skin.content not in self._meshes:
                    self._meshes[skin.content] = skin_data(skin.content, self._part_material)
                instance = self._add(f"{number:04d} {body.part.name}", self._meshes[skin.content][0])
                instance.matrix_world = Matrix((body.world_from_model @ skin.mesh_from_content).tolist())
                instance.pass_index = number
                apply_finish(instance, finish)
        self._add_lamp(plan.lamp)
        if isinstance(plan.backdrop, Room):
            self._add_room(plan.backdrop)
        else:
            pixels = hdri_pixels(plan.backdrop.hdri) * np.array(plan.backdrop.tint, np.float32)
            self._world.texture.image = self._keep(new_image("HDRI", pixels))
            self._world.show_hdri(plan.backdrop.rotation_rad)
        bpy.data.batch_remove(outdated)

    def look(self, labels: Labels) -> None:
        """Set the camera that these labels were traced with."""
        camera, render, lens = labels.camera, self.scene.render, self.scene.camera.data
        aspect = camera.fx / camera.fy
        render.resolution_x, render.resolution_y = camera.width, camera.height
        render.pixel_aspect_x, render.pixel_aspect_y = max(1, 1 / aspect), max(1, aspect)
        lens.sensor_fit = "HORIZONTAL"
        lens.sensor_width = _SENSOR_WIDTH_MM * max(1, camera.width / camera.fx / 18)  # Blender's least lens is 1 mm
        lens.lens = camera.fx * lens.sensor_width / camera.width
        lens.shift_x = -(camera.cx - (camera.width - 1) / 2) / camera.width
        lens.shift_y = aspect * (camera.cy - (camera.height - 1) / 2) / camera.width
        depths = labels.depth_m[labels.depth_m > 0]
        lens.clip_start, lens.clip_end = 0.1 * float(depths.min()), 100 * float(depths.max())
        self.scene.camera.matrix_world = _blender_pose(inverse(labels.camera_from_world))

    def _add_room(self, room: Room) -> None:
        self._world.show_sky(room.sky)
        self._backdrop_shaders += [BackdropShader() for _ in room.surfaces[len(self._backdrop_shaders) :]]
        for surface, shader in zip(room.surfaces, self._backdrop_shaders, strict=False):
            pixels = texture_pixels(surface.texture) if isinstance(surface.texture, AssetFile) else surface.texture
            shader.texture.image = self._keep(new_image("Texture", pixels))
            uv = surface.uv * [1, pixels.shape[1] / pixels.shape[0]]  # an oblong texture is not stretched
            self._add("Room", self._keep(new_mesh("Room", surface.mesh, shader.material, uv)))

    def _add_lamp(self, lamp: Lamp) -> None:
        light: Any = self._keep(bpy.data.lights.new("Lamp", _LIGHT_TYPES[lamp.kind]))
        distance = float(np.linalg.norm(lamp.aim_m - lamp.position_m))
        irradiance = lamp.strength * _AMBIENT_IRRADIANCE
        light.color = lamp.colour
        if lamp.kind == "sun":
            light.energy, light.angle = irradiance, lamp.width_m / distance
        elif lamp.kind == "point":
            light.energy, light.shadow_soft_size = irradiance * 4 * np.pi * distance**2, lamp.width_m / 2
        else:
            light.energy, light.size = irradiance * np.pi * distance**2, lamp.width_m
        instance = self._add("Lamp", light)
        instance.visible_camera = False  # it is in no label, so it must be in no picture
        instance.matrix_world = _blender_pose(pose(looking_along(lamp.aim_m - lamp.position_m), lamp.position_m))

    def _keep(self, block: Any) -> Any:
        """Until the next plan."""
        self._transient.append(block)
        return block

    def _add(self, name: str, data: Any) -> Any:
        return self._keep(self._link(name, data))

    def _link(self, name: str, data: Any) -> Any:
        instance = bpy.data.objects.new(name, data)
        self.scene.collection.objects.link(instance)
        return instance


def _skins(mesh: Mesh, finish: Finish) -> tuple[Skin, ...]:
    return mesh.skins if finish.own_colours and mesh.skins else (Skin(mesh, np.eye(4)),)


def _blender_pose(world_from_opencv: Array) -> Matrix:
    return Matrix((world_from_opencv @ _OPENCV_FROM_BLENDER).tolist())
