"""Intervals, the power law, the distances and the verdicts, on data whose truth is known."""

from pathlib import Path

import numpy as np
import pytest

from partsynth.io.datasets.sets import ImageSet, Label, Sample
from partsynth.validation.metrics.distances import Features, Pairing, kernel_distance, separability
from partsynth.validation.metrics.intervals import difference_interval, fraction_interval, resampling_weights
from partsynth.validation.metrics.matching import FALSE_ALARM, PARAMETERS, Matches
from partsynth.validation.metrics.power_law import fit_power_law
from partsynth.validation.metrics.predictions import Detections
from partsynth.validation.metrics.scoring import score
from partsynth.validation.study.settings import SignOffSettings
from partsynth.validation.study.sign_off import FAIL, PASS, TOO_FEW, class_verdict

SIZES = np.repeat([10, 20, 40, 80], 3)


def covers(interval, value):
    return interval[0] <= value <= interval[1]


def simulated_scores(rng, scenes, intervals=True):
    """Scenes of three pictures with an object each. A hard scene is hard in all three."""
    ease = np.repeat(rng.beta(2, 1, scenes), 3)
    hits, alarms = np.flatnonzero(rng.random(len(ease)) < ease), np.flatnonzero(rng.random(len(ease)) > ease)
    scores = np.concatenate([rng.beta(3, 1.5, len(hits)), rng.beta(2, 2, len(alarms))])
    order, pictures = np.argsort(-scores), np.concatenate([hits, alarms])
    found = Detections(pictures, np.ones_like(pictures), np.tile([9.0, 9, 1, 1], (len(scores), 1)), scores)[order]
    outcome = np.tile(np.concatenate([hits, np.full(len(alarms), FALSE_ALARM)])[order], (6, 1))
    outcomes = dict.fromkeys(PARAMETERS.areaRngLbl, np.full_like(outcome, FALSE_ALARM)) | {"all": outcome}
    truth = ImageSet(Path(), {}, [Sample(n, Path(), (1, 1), str(n // 3)) for n in range(len(ease))])
    matches = Matches("nut", [Label(1, (0, 0, 1, 1), 2000)] * len(ease), np.arange(len(ease)), found, outcomes)
    return score(truth, [matches], 0.5, intervals)


def test_the_intervals_of_the_scores_cover_at_their_rate():
    rng = np.random.default_rng(0)
    true, trials = simulated_scores(rng, 20_000, intervals=False), [simulated_scores(rng, 40) for _ in range(200)]
    for name in ("map50", "precision", "recall", "f1"):
        assert 0.92 <= np.mean([covers(trial["intervals"][name], true[name]) for trial in trials]) <= 0.99, name


def test_the_bound_on_misses_holds_where_misses_are_rare():
    hits = np.random.default_rng(0).binomial(40, 0.97, 300)
    assert np.mean([fraction_interval(trial, 40, None)[0] <= 0.97 for trial in hits]) >= 0.975
    assert fraction_interval(100, 100, [1, 1]) == pytest.approx([0.9638, 1], abs=1e-4)


def test_the_interval_of_a_difference_covers_at_its_rate():
    rng = np.random.default_rng(0)
    trials = [difference_interval(rng.normal(0.6, 0.02, 4), rng.normal(0.5, 0.04, 4)) for _ in range(800)]
    assert 0.93 <= np.mean([covers(trial, 0.1) for trial in trials]) <= 0.975


def test_the_power_law_is_recovered_exactly_without_noise():
    fit = fit_power_law(SIZES.tolist(), 1 - 10**0.2 * SIZES**-0.5, goal=0.9)
    assert (fit["b"], fit["g"], fit["needed"]) == pytest.approx((0.2, -0.5, np.ceil(10**2.4)))


def test_the_power_law_s_intervals_cover_at_their_rate():
    rng = np.random.default_rng(0)
    errors = 10 ** (0.2 + rng.normal(0, 0.03, (1000, len(SIZES)))) * SIZES**-0.5
    fits = [fit_power_law(SIZES.tolist(), 1 - trial, goal=0.9) for trial in errors]
    for name, value in (("b", 0.2), ("g", -0.5), ("needed", 10**2.4)):
        assert 0.935 <= np.mean([covers(fit[f"{name}_interval"], value) for fit in fits]) <= 0.965, name
        assert np.median([fit[name] for fit in fits]) == pytest.approx(value, rel=0.03)


@pytest.mark.parametrize(
    ("sizes", "scores", "reason"),
    [
        ([10, 10, 20, 20], [0.5, 0.5, 0.7, 0.7], "3 sizes"),
        ([10, 20, 40, 80], [0.5, 0.55, 0.48, 0.53], "not clearly helped"),
        ([10, 20, 40], [0, 0, 0], "not clearly helped"),
        ([10, 20, 40, 80], [0.50, 0.51, 0.52, 0.53], "over 30 times"),
    ],
)
def test_the_power_law_says_when_it_cannot_tell(sizes, scores, reason):
    fit = fit_power_law(sizes, scores, goal=0.9)
    assert fit["needed"] is None and reason in fit["reason"]


def cloud(rng, shift=0.0, scenes=40):
    """Five nearly equal views of each scene."""
    vectors = np.repeat(rng.normal(shift, 1, (scenes, 64)), 5, axis=0) + rng.normal(0, 0.05, (5 * scenes, 64))
    return Features(vectors, np.arange(5 * scenes), np.arange(5 * scenes) // 5, {})


def test_views_of_one_scene_do_not_make_a_distance():
    rng, pairing = np.random.default_rng(0), Pairing(*[resampling_weights(40)[:, :1]] * 2, np.zeros((200, 200), bool))
    # For two normal clouds, the distance has a closed form.
    for shift in (0, 0.5):
        expected = 2 * (1 + 4 / 128) ** -32 * (1 - np.exp(-64 * shift**2 / 132))
        distances = [kernel_distance(cloud(rng), cloud(rng, shift), pairing, 128)[0] for _ in range(30)]
        assert np.mean(distances) == pytest.approx(expected, abs=0.003)


def test_the_classifier_cannot_win_by_remembering_scenes():
    pytest.importorskip("sklearn")
    rng = np.random.default_rng(0)
    assert np.mean([separability(cloud(rng), cloud(rng)) for _ in range(10)]) == pytest.approx(0.5, abs=0.06)
    assert separability(cloud(rng, scenes=100), cloud(rng, 1)) > 0.95


def class_scores(found, objects, false_alarms=0):
    totals = {"recall": objects, "precision": found + false_alarms}
    intervals = {name: fraction_interval(found, total, None) for name, total in totals.items() if total}
    fractions = {name: found / total if total else None for name, total in totals.items()}
    return {"found": found, "objects": objects, "intervals": intervals, **fractions}


@pytest.mark.parametrize(
    ("counts", "reference", "verdict"),
    [
        ((190, 200, 5), (190, 200, 5), PASS),
        ((140, 200), (130, 200), PASS),
        ((120, 200), (190, 200), FAIL),
        ((190, 200, 150), (190, 200), FAIL),
        ((0, 200), (190, 200), FAIL),
        ((172, 200), (190, 200), TOO_FEW),
        ((20, 20), (15, 20), TOO_FEW),
        ((30, 200), (2, 200), TOO_FEW),
        ((0, 149), (2, 149), FAIL),
        ((3, 149), (0, 149), FAIL),
        ((0, 12), (0, 12), FAIL),
        ((5, 12), None, FAIL),
        ((0, 3), (0, 3), TOO_FEW),
        ((11, 12), None, TOO_FEW),
        ((0, 0), None, TOO_FEW),
        ((198, 200), None, PASS),
        ((140, 200), None, FAIL),
    ],
)
def test_a_class_passes_or_fails_only_on_evidence(counts, reference, verdict):
    scores = class_scores(*counts)
    scores["intervals"].setdefault("recall", None)
    assert class_verdict(scores, reference and class_scores(*reference), SignOffSettings())["verdict"] == verdict
