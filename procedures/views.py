"""Choose a scene's views. Each is framed on one target, and is judged by its labels before anything is rendered."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError
from ..core.frame import Labels, Target
from ..core.geometry import Array, apply, random_directions, unit
from ..core.parts import Part
from ..core.seeds import Random
from ..labels.bodies import Bodies
from ..labels.sight import is_inside, visible_shares
from ..labels.trace import trace
from ..recipe.settings import Range
from .clusters import SIZE_RATIO_IN_CLUSTER
from .context import Context, Layout, Subject
from .framing import aim, distance_range_m

_EYES_PER_TRY = 24
_TRIES_FOR_A_GOOD_VIEW = 4
_TRIES_FOR_ANY_VIEW = 40
_FRAME_MARGIN = 0.14
_ANY_VISIBILITY = (0.15, 1.0)
_POOR, _USELESS = 2.0, 100.0


@dataclass(frozen=True)
class View:
    image_id: int
    labels: Labels
    exposure_ev: float
    render_seed: int


def choose_views(context: Context, layout: Layout, bodies: Bodies, elevation: Range, ids: range) -> Iterator[View]:
    """The class that the scene's earlier views showed least is the next subject, which keeps classes balanced."""
    search = _Search(context, bodies, elevation)
    subjects = layout.subjects_by_class
    order = [category_id for category_id in context.class_order() if category_id in subjects]
    shown: Counter[int] = Counter()
    for number, image_id in enumerate(ids):
        category_id = min(order, key=shown.__getitem__)
        labels = search.best_view(context.stream("view", number), subjects[category_id])
        useful = [target.part.category_id for target in labels.targets if _is_useful(target, labels)]
        shown.update(useful if category_id in useful else [*useful, category_id])
        rng = context.stream("exposure", number)
        yield View(image_id, labels, rng.uniform(*context.recipe.sensor.exposure_ev), int(rng.integers(2**30)))


def _is_useful(target: Target, labels: Labels) -> bool:
    box = target.visible_box
    return not target.sliver and max(box.width, box.height) >= 0.04 * labels.camera.short_side_px


class _Search:
    def __init__(self, context: Context, bodies: Bodies, elevation_deg: Range) -> None:
        self._recipe, self._bodies, self._elevation_deg = context.recipe, bodies, elevation_deg
        self._camera = context.recipe.camera.pinhole
        self._target_sizes_m = np.unique([body.part.size_m for body in bodies.placed if body.part.is_target])

    def best_view(self, rng: Random, subjects: Sequence[Subject]) -> Labels:
        best, least_flaw = None, _USELESS
        for attempt in range(1, _TRIES_FOR_ANY_VIEW + 1):
            subject = subjects[rng.integers(len(subjects))]
            eye = self._best_eye(rng, subject, attempt)
            if not is_inside(self._bodies, eye):
                labels = trace(self._bodies, self._camera, self._framed(rng, subject, eye), self._recipe.slivers)
                if (flaw := self._flaw(labels, subject, eye)) < least_flaw:
                    best, least_flaw = labels, flaw
            if least_flaw == 0 or (least_flaw < _POOR and attempt >= _TRIES_FOR_A_GOOD_VIEW):
                break
        if best is None:
            name = self._bodies.placed[subjects[0].body].part.name
            raise InputError(
                f"No view of '{name}' was found: the camera is inside a part, or sees no pixel of it. "
                "Change camera.distance_m or camera.elevation_deg, or leave them unset."
            )
        return best

    def _best_eye(self, rng: Random, subject: Subject, attempt: int) -> Array:
        body = self._bodies.placed[subject.body]
        near, far = distance_range_m(self._recipe.camera, body.part.size_m)
        shares = rng.random((_EYES_PER_TRY, 1))
        if self._recipe.camera.distance_m:
            distances = near + (far - near) * shares
        else:
            distances = near * (far / near) ** (shares ** self._nearness(body.part))
        eyes = body.centre_m + distances * self._directions(rng, subject, attempt)
        return eyes[np.argmin(self._off_band(visible_shares(self._bodies, subject.body, eyes), subject))]

    def _nearness(self, part: Part) -> float:
        """Large parts are seen more from near and small ones from afar, so that one view is of use for both.

        Spindly parts are seen from near too, or their bars would be a pixel wide.
        """
        ratios = part.size_m / self._target_sizes_m
        alike = ratios[np.abs(np.log(ratios)) <= np.log(SIZE_RATIO_IN_CLUSTER)]
        return float(np.exp(0.8 * np.log(alike).mean()) * np.clip(0.3 / part.fullness, 1, 3))

    def _directions(self, rng: Random, subject: Subject, attempt: int) -> Array:
        if subject.outlooks is None:
            return random_directions(rng, self._elevation_deg, _EYES_PER_TRY)
        low, high = np.sin(np.radians(self._elevation_deg))
        heights = subject.outlooks[:, 2]
        misfit = np.abs(heights - np.clip(heights, low, high))
        chosen = rng.choice(subject.outlooks[misfit == misfit.min()], _EYES_PER_TRY)
        return unit(chosen + rng.normal(0, 0.18 / attempt, chosen.shape))

    def _off_band(self, shares: Array, subject: Subject) -> Array:
        occlusion = self._recipe.occlusion
        low, high = occlusion.visible if occlusion.enabled else _ANY_VISIBILITY
        low = min(low, 0.6 * subject.best_share) if subject.outlooks is not None else low  # a sunk screw shows no more
        return np.abs(shares - np.clip(shares, low, high))

    def _framed(self, rng: Random, subject: Subject, eye: Array) -> Array:
        """Put the subject anywhere but at the rim, leaning to the side that brings its neighbours into view."""
        camera, centres = self._camera, self._bodies.centres_m
        size = np.array([camera.width, camera.height])
        middle, point = (size - 1) / 2, centres[subject.body]
        roll = np.radians(rng.uniform(*self._recipe.camera.roll_deg))
        near = np.linalg.norm(centres - point, axis=1) < 0.8 * np.linalg.norm(eye - point)
        neighbours = camera.project(apply(aim(camera, eye, point, middle, roll), centres[near].mean(axis=0)))
        pixel = middle - rng.uniform(0.4, 1) * (neighbours - middle) + size * rng.uniform(-0.2, 0.2, 2)
        limit = size * (0.5 - _FRAME_MARGIN) * rng.uniform(0.7, 1, 2)
        return aim(camera, eye, point, np.clip(pixel, middle - limit, middle + limit), roll)

    def _flaw(self, labels: Labels, subject: Subject, eye: Array) -> float:
        """0 for a good view; under _POOR for one to settle for; _USELESS if it does not show its subject."""
        target = next((target for target in labels.targets if target.instance_id == subject.body + 1), None)
        if target is None or not target.visible_px:
            return _USELESS
        distance = np.linalg.norm(eye - self._bodies.centres_m[subject.body])
        others = (labels.instance_map != 0) & (labels.instance_map != target.instance_id)
        blocked = np.mean(others & (labels.depth_m < 0.3 * distance))
        # Pose estimators take a target's centre to lie in front of the camera.
        behind = any(other.camera_from_model[2, 3] <= 0 for other in labels.targets)
        off_band = float(self._off_band(np.array(target.visible_fraction), subject))
        return off_band + max(float(blocked) - 0.15, 0) + _POOR * (behind + 2 * target.sliver)
