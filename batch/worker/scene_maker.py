"""One scene, from its task to its finished files. Runs where bpy is."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import bpy

from ...core.frame import Frame
from ...core.geometry.transforms import Array
from ...core.plan import PLAIN, UNMARKED
from ...core.task import SceneTask
from ...core.version import VERSION
from ...io.datasets.scene_writer import SceneWriter
from ...physics.drop import Physics
from ...procedures.appearance.batches import batch_of
from ...procedures.catalogue import PlannedScene
from ...procedures.context import Inputs
from ...procedures.views import View
from ...scene.devices import Device
from ...scene.environment import environment_of
from ...scene.quality import QUALITIES
from ...scene.renderer import Renderer
from ...sensor.exposure import metered_gain
from .frames import make_frame
from .stopwatch import Stopwatch

_MOST_OVERLAPPED_PX = 10_000_000  # beyond this, rendering one image while another is written takes too much memory


def plan_scene(inputs: Inputs, task: SceneTask, physics: Physics) -> PlannedScene:
    return PlannedScene(inputs, task, physics.drop, environment_of, physics.settle)


def exposure_gain(renderer: Renderer, view: View) -> float:
    pinhole = replace(view.shot, camera=view.undistorted.camera)
    return (renderer.stated_gain or metered_gain(renderer.thumbnail(pinhole), view.undistorted)) * 2**view.exposure_ev


def station_gain(renderer: Renderer, inputs: Inputs, physics: Physics) -> float:
    """A station is metered once, on its first scene. Parts whose finish is left to chance count as mid-grey."""
    if inputs.recipe.station.feed == "pile":  # parts that lie loose are lit alike, and need no simulation
        inputs = replace(inputs, recipe=replace(inputs.recipe, station=replace(inputs.recipe.station, feed="loose")))
    scene = plan_scene(inputs, SceneTask(0, "station", "train", range(1)), physics)
    instances = (
        one
        if one.body.part.materials or batch_of(scene.geometry.context, one) == "dataset"
        else replace(one, material=PLAIN, marks=UNMARKED)
        for one in scene.plan.instances
    )
    renderer.show(replace(scene.plan, instances=tuple(instances)))
    return exposure_gain(renderer, replace(next(scene.views), exposure_ev=0))


class SceneMaker:
    def __init__(
        self,
        inputs: Inputs,
        out: Path,
        device: Device,
        scratch: Path,
        job_digest: str = "",
        model_ids: Mapping[int, int] | None = None,
    ) -> None:
        self._inputs, self._out, self._model_ids = inputs, out, model_ids
        self._origin = {"versions": {"partsynth": VERSION, "blender": bpy.app.version_string}, "job": job_digest}
        self._renderer = Renderer(bpy.context.scene, device, scratch)
        self._physics = Physics()

    @cached_property
    def _station_gain(self) -> float:
        return station_gain(self._renderer, self._inputs, self._physics)

    def make(self, task: SceneTask, on_image: Callable[[Frame], None]) -> dict[str, float]:
        """Returns the seconds spent by stage. Each image is written while the next one renders."""
        recipe, clock = self._inputs.recipe, Stopwatch()
        with clock.stage("meter"):
            steady_gain = self._station_gain if task.procedure == "station" else None
        with clock.stage("layout"):
            scene = plan_scene(self._inputs, task, self._physics)
        with clock.stage("build"):
            self._renderer.show(scene.plan)
        writer = SceneWriter(self._out, recipe, self._inputs.library, task, self._origin, self._model_ids)

        def next_view() -> View:
            with clock.stage("labels"):
                return next(scene.views)

        def finish_image(view: View, linear: Callable[[], Array], gain: float) -> None:
            with clock.stage("write"):
                frame = make_frame(scene.geometry.context.recipe, task, scene.plan, view, linear(), gain)
                writer.add(frame)
            on_image(frame)

        with ThreadPoolExecutor(max_workers=1) as helper:
            upcoming = helper.submit(next_view)
            written: list[Future[None]] = []
            gains: dict[int, float] = {}
            for image_id in task.image_ids:
                view = upcoming.result()
                if image_id != task.image_ids[-1]:
                    upcoming = helper.submit(next_view)
                if steady_gain and scene.plan.steady:
                    gains[view.time] = steady_gain * 2**view.exposure_ev
                elif view.time not in gains:  # a rig's cameras share their exposure
                    with clock.stage("meter"):
                        gains[view.time] = exposure_gain(self._renderer, view)
                if written and view.shot.camera.covered.area > _MOST_OVERLAPPED_PX:
                    written[-1].result()
                with clock.stage("render"):
                    linear = self._renderer.picture(view.shot, QUALITIES[recipe.render.quality])
                if written:
                    written.pop().result()
                written.append(helper.submit(finish_image, view, linear, gains[view.time]))
                del linear  # or its pixels would stay through the next render
            written.pop().result()
        writer.finish()
        return dict(clock.seconds)
