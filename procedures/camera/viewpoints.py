"""Where the camera stands. Candidates are judged by ray casting on the parts alone, so clutter moves no camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.errors import InputError
from ...core.geometry.camera import Camera
from ...core.geometry.transforms import Array, apply, inverse, random_directions, unit
from ...core.parts import Part, Placed
from ...core.seeds import Random
from ...labels.bodies import Bodies
from ...labels.probes import Probes
from ...labels.sight import is_inside, visible_fractions
from ...labels.trace import trace
from ...recipe.kinds import Range
from ..context import Context, Layout, Subject, quantile
from ..placement.clusters import SIZE_RATIO_IN_CLUSTER
from .framing import aim, distance_range_m, mounted, rig_poses

ANY_VISIBILITY = (0.15, 1.0)
_EYES_PER_TRY = 24
_TRIES_FOR_A_GOOD_VIEW = 4
_TRIES_FOR_ANY_VIEW = 40
_FRAME_MARGIN = 0.14
_KEEP_AWAY = 0.4  # of the subject's distance
_POOR, _USELESS = 2.0, 100.0
_MOST_PROBED, _MOST_PROBED_IN_AN_ASSEMBLY = 200, 24


@dataclass(frozen=True)
class ViewGoal:
    """How visible the subject should be, whether the frame should cut it, and the least that others should show."""

    visible: Range = ANY_VISIBILITY
    on_edge: bool = False
    others_from: float = 0.0


@dataclass(frozen=True)
class Viewpoint:
    """Where the cameras of the rig are at one time."""

    subject: int
    focus_m: float
    cameras_from_world: list[Array]


class RigPositions:
    """The cameras of all a scene's views, so that nothing is put just in front of one."""

    def __init__(self, camera: Camera, viewpoints: Sequence[Viewpoint]) -> None:
        self._camera, self.subjects = camera, [viewpoint.subject for viewpoint in viewpoints]
        self._poses = np.concatenate([viewpoint.cameras_from_world for viewpoint in viewpoints])
        self._views = np.arange(len(viewpoints)).repeat(len(viewpoints[0].cameras_from_world))
        self._focus_m = np.array([viewpoint.focus_m for viewpoint in viewpoints])[self._views]

    def is_filled_by(self, body: Placed, but_for: int = -1) -> bool:
        """An occluder is meant to be near the cameras of one view."""
        centres, radius_m = self._poses[:, :3] @ body.world_from_model[:, 3], body.part.size_m / 2
        near = np.linalg.norm(centres, axis=1) - radius_m < _KEEP_AWAY * self._focus_m
        covered = self._camera.covered
        slopes = np.abs(Camera.slopes(self._camera, covered[::2], covered[1::2])).max(axis=1)
        halves_m = slopes * self._camera.scales(centres[:, 2:])
        in_view = (np.abs(centres[:, :2]) - halves_m < radius_m * np.hypot(1, slopes)).all(axis=1)
        return bool((near & in_view & (self._views != but_for)).any())


class ViewpointSearch:
    def __init__(self, context: Context, layout: Layout, bodies: Bodies, elevation_deg: Range) -> None:
        self._recipe, self._bodies, self._elevation_deg = context.recipe, bodies, elevation_deg
        self._lens, self._camera = context.recipe.camera.lens, context.recipe.camera.lens.pinhole
        if any(self._lens.parallel) and context.procedure.has_floor:  # or some rays would begin under the floor
            reach = np.hypot(
                self._lens.width / self._lens.fx * self._lens.parallel[0], self._lens.height / self._lens.fy
            )
            self._elevation_deg = tuple(np.maximum(elevation_deg, np.degrees(np.arctan(reach))))
        self._slivers, self._procedure = context.slivers, context.procedure
        self._target_sizes_m = np.unique([body.part.size_m for body in bodies.placed if body.part.is_target])
        self._most_probed = _MOST_PROBED if layout.floating or layout.resting else _MOST_PROBED_IN_AN_ASSEMBLY

    def best(self, rng: Random, subjects: Sequence[Subject], goal: ViewGoal) -> tuple[Viewpoint, Probes]:
        best, least_flaw, settings = None, _USELESS, self._recipe.camera
        tries = _TRIES_FOR_A_GOOD_VIEW * (1 + 4 * goal.others_from)  # few views show every target well
        for attempt in range(1, _TRIES_FOR_ANY_VIEW + 1):
            subject = subjects[int(rng.integers(len(subjects)))]
            if settings.mount_m:
                view = mounted(rng, settings)
            else:
                view = self._framed(rng, subject, self._best_eye(rng, subject, attempt, goal), goal.on_edge)
            rig = rig_poses(settings, view)
            eyes = [inverse(camera_from_world)[:3, 3] for camera_from_world in rig]
            if not any(is_inside(self._bodies, eye) for eye in eyes):
                probes = Probes(self._bodies, self._lens, view, subject.body, self._most_probed)
                if settings.mount_m and probes.targets:  # a mount cannot turn to a subject
                    subject = Subject(probes.targets[np.argmax(probes.fractions * probes.counts * probes.px_each)])
                focus_m = float(np.linalg.norm(eyes[0] - self._bodies.centres_m[subject.body]))
                if (flaw := self._flaw(probes, subject, focus_m, goal)) < least_flaw:
                    best, least_flaw = (Viewpoint(subject.body, focus_m, rig), probes), flaw
            if least_flaw == 0 or (least_flaw < _POOR and attempt >= tries):
                break
        if best is None and settings.mount_m:
            raise InputError("The camera at camera.mount_m sees no target. It should point at the origin, from above.")
        if best is None:
            name = self._bodies.placed[subjects[0].body].part.name
            raise InputError(
                f"No view of '{name}' was found: the camera is inside a part, or sees no pixel of it. "
                "Change camera.distance_m or camera.elevation_deg, or leave them unset."
            )
        return best

    def useful_classes(self, probes: Probes) -> list[int]:
        """One entry for each target that shows well enough to learn from."""
        found, least_px = [], 0.04 * self._camera.short_side_px
        for position, index in enumerate(probes.targets):
            seen = probes.pixels[probes.clear & (probes.owner == position)]
            if not self._is_sliver(probes, position) and np.ptp(seen, axis=0).max() >= least_px:
                found.append(self._bodies.placed[index].part.category_id)
        return found

    def _is_sliver(self, probes: Probes, position: int) -> bool:
        fraction = probes.fractions[position]
        pixels = round(fraction * probes.counts[position] * probes.px_each[position])
        return not fraction or self._slivers.is_ignored(pixels, fraction, self._camera.width * self._camera.height)

    def _best_eye(self, rng: Random, subject: Subject, attempt: int, goal: ViewGoal) -> Array:
        body = self._bodies.placed[subject.body]
        near, far = distance_range_m(self._recipe.camera, body.part.size_m)
        fractions = rng.random((_EYES_PER_TRY, 1))
        if self._recipe.camera.distance_m:
            distances = near + (far - near) * fractions
        else:
            ranks = 1 - fractions ** self._nearness(body.part)
            distances = far * (near / far) ** quantile(self._procedure.closeness, ranks)
        eyes = body.centre_m + distances * self._directions(rng, subject, attempt)
        return eyes[np.argmin(_off_band(visible_fractions(self._bodies, subject.body, eyes), subject, goal))]

    def _nearness(self, part: Part) -> float:
        """Large parts are seen more from near and small ones from afar, so that one view is of use for both.

        Spindly parts are seen from near too, or their bars would be a pixel wide.
        """
        ratios = part.size_m / self._target_sizes_m
        alike = ratios[np.abs(np.log(ratios)) <= np.log(SIZE_RATIO_IN_CLUSTER)]
        return float(np.exp(0.8 * np.log(alike).mean()) * np.clip(0.3 / part.fullness, 1, 3))

    def _directions(self, rng: Random, subject: Subject, attempt: int) -> Array:
        if self._procedure.on_bench:  # evenly by angle and not by area, since most cameras look steeply down
            return random_directions(rng, (elevation := rng.uniform(*self._elevation_deg), elevation), _EYES_PER_TRY)
        if subject.directions is None:
            return random_directions(rng, self._elevation_deg, _EYES_PER_TRY)
        low, high = np.sin(np.radians(self._elevation_deg))
        heights = subject.directions[:, 2]
        misfit = np.abs(heights - np.clip(heights, low, high))
        chosen = rng.choice(subject.directions[misfit == misfit.min()], _EYES_PER_TRY)
        return unit(chosen + rng.normal(0, 0.18 / attempt, chosen.shape))

    def _framed(self, rng: Random, subject: Subject, eye: Array, on_edge: bool) -> Array:
        """Put the subject anywhere but at the rim, leaning to the side that brings its neighbours into view."""
        camera, centres = self._camera, self._bodies.centres_m
        size = np.array([camera.width, camera.height])
        middle, point = (size - 1) / 2, centres[subject.body]
        roll = np.radians(rng.uniform(*self._recipe.camera.roll_deg))
        near = np.linalg.norm(centres - point, axis=1) < 0.8 * np.linalg.norm(eye - point)
        neighbours = camera.project(apply(aim(camera, eye, point, middle, roll), centres[near].mean(axis=0)))
        play = 0.5 if self._procedure.on_bench and near.sum() > 3 else 1  # a group is to stay in the frame
        offset = size * play * rng.uniform(-0.2, 0.2, 2) - rng.uniform(1 - 0.6 * play, 1) * (neighbours - middle)
        limit, inset = size * (0.5 - _FRAME_MARGIN) * rng.uniform(0.7, 1, 2), rng.uniform(0, 0.25)
        offset = np.clip(offset, -limit, limit)
        if on_edge:
            diameter_px = camera.fx * self._bodies.placed[subject.body].part.size_m / np.linalg.norm(eye - point)
            axis = np.argmax(np.abs(offset / size))
            offset[axis] = np.copysign(max(middle[axis] - inset * diameter_px, 0), offset[axis])
        return aim(camera, eye, point, middle + offset, roll)

    def _flaw(self, probes: Probes, subject: Subject, distance_m: float, goal: ViewGoal) -> float:
        """0 for a good view; under _POOR for one to settle for; _USELESS if it does not show its subject."""
        if subject.body not in probes.targets or not probes.fractions[position := probes.targets.index(subject.body)]:
            return _USELESS
        view = probes.camera_from_world
        afar = np.linalg.norm(apply(view, self._bodies.centres_m), axis=1) - self._bodies.radii_m > 0.5 * distance_m
        coarse = trace(self._bodies, self._camera.resized(24, 18), view, self._slivers, set(np.flatnonzero(afar)))
        others = (coarse.depth_m > 0) & (coarse.instance_map != subject.body + 1)
        blocked = np.mean(others & (coarse.depth_m < 0.3 * distance_m))
        # Pose estimators take a target's centre to lie in front of the camera.
        behind = bool((apply(view, self._bodies.centres_m[probes.targets])[:, 2] <= 0).any())
        off_band = float(_off_band(probes.fractions[position], subject, goal))
        off_band += float(np.mean(probes.fractions < goal.others_from))
        return off_band + max(float(blocked) - 0.15, 0) + _POOR * (behind + 2 * self._is_sliver(probes, position))


def _off_band(fractions: Array, subject: Subject, goal: ViewGoal) -> Array:
    low, high = goal.visible
    low = min(low, 0.6 * subject.best_fraction) if subject.directions is not None else low  # a sunk screw shows no more
    return np.abs(fractions - np.clip(fractions, low, high))
