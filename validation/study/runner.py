"""A study: every arm, trained with every seed, scored on one frozen test set.

A model's folder is named by a hash of all that decides it. So a study that is stopped, extended or edited reuses
what still holds, and nothing else.
"""

import hashlib
import json
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from ...core.errors import InputError
from ...core.portable.names import folded
from ...core.version import VERSION
from ...io.datasets.sets import ImageSet
from ...io.files import file_hash, write_json
from ...io.output_folders import resumed_folder
from ...pages.scores import write_score_page
from ...pages.study import write_comparison_page, write_sign_off_page
from ...recipe.schema import plain
from .. import defaults
from ..metrics.gap import gap
from ..metrics.intervals import difference_interval
from ..metrics.matching import Matches, match
from ..metrics.power_law import fit_power_law
from ..metrics.predictions import read_predictions, write_predictions
from ..metrics.scoring import Scores, score
from ..training.ml_extra import needing_ml
from ..training.models import Model, Training, predict, train
from .data import Generate, StudyData
from .settings import BASELINE, Study
from .sign_off import not_covered, verdicts
from .variants import REFERENCE, Arm

RECORD = "study.json"


@dataclass(frozen=True)
class _Run:
    model: Model
    scores: Scores


def run_study(study: Study, file: Path, out: Path, generate: Generate) -> dict[str, Any]:
    """Writes results.json and the pages, and returns what the first holds."""
    data = StudyData(study, out, generate)
    if study.compare.gap or not study.training.command:
        with needing_ml():
            from ..training.backbone import load_backbone
        load_backbone(study.training.backbone)
    with resumed_folder(out, RECORD) as earlier:
        if earlier and earlier.get("test_hash") != data.photographs.hash and (out / "models").exists():
            raise InputError(
                f"{study.test} is not the test set that {out} was begun with. Name another folder with -o."
            )
        write_json(
            out / RECORD, {"generator": "partsynth", "test_hash": data.photographs.hash, **plain(study)}, indent=2
        )
        results = _Runner(study, data, out, file.absolute().parent).results()
        results["sign_off"]["hashes"] |= {f"The study's settings, {RECORD}": file_hash(out / RECORD).hex()}
        write_json(out / "results.json", results, indent=2)
        write_comparison_page(out / "index.html", results)
        write_sign_off_page(out / "sign_off.html", results)
    return results


class _Runner:
    def __init__(self, study: Study, data: StudyData, out: Path, cwd: Path) -> None:
        self._study, self._data, self._out, self._cwd = study, data, out, cwd
        self._test = data.test()
        self._judged = next(arm for arm in data.arms if folded(arm.name) == folded(study.sign_off.arm))

    def results(self) -> dict[str, Any]:
        study, arms = self._study, self._data.arms
        for arm in (arm for arm in arms if arm.size):  # one that is too large is refused before any training
            self._data.parts(arm, 0)
        runs = {arm.name: [self._run(arm, seed) for seed in range(study.seeds)] for arm in arms}
        summaries = {arm.name: self._summary(arm, runs[arm.name], runs[BASELINE]) for arm in arms}
        return {
            "version": VERSION,
            "seeds": study.seeds,
            "goal": study.goal,
            "arms": summaries,
            "curves": self._curves(summaries),
            "matrix": self._matrix(runs),
            "gap": self._gap(summaries) if study.compare.gap else None,
            "copies_left_out": self._data.copies_left_out,
            "sign_off": self._sign_off(runs),
        }

    def _run(self, arm: Arm, seed: int) -> _Run:
        model = self._model(arm, seed)
        scores = self._score(model, self._test)
        print(f"{arm.name}, seed {seed}: mAP50 {scores['map50']:.3f}", file=sys.stderr, flush=True)
        return _Run(model, scores)

    def _model(self, arm: Arm, seed: int) -> Model:
        own = self._study.training
        training = Training(own.steps, seed, own.backbone, own.size, None, own.command, self._cwd)
        if arm.fine_tuned:
            start = self._model(self._data.arms[0], seed)
            training = replace(training, steps=own.fine_tune_steps, start=start, command=own.fine_tune_command)
        parts = self._data.parts(arm, seed)
        folder = self._out / "models" / _key(training.identity(parts))
        return train(parts, self._data.validation(arm), folder, training, self._out / "features")

    def _predictions(self, model: Model, test: ImageSet) -> Path:
        command = self._study.training.predict_command
        named = [(sample.id, sample.path.name) for sample in test.samples]
        if not (path := model.folder / f"predictions/{_key([test.hash, named, command])}.json").is_file():
            write_predictions(path, predict(model, test, command, self._cwd, features=self._out / "features"), test)
        return path

    def _matches(self, model: Model, test: ImageSet) -> list[Matches]:
        return match(test, read_predictions(self._predictions(model, test), test))

    def _score(self, model: Model, test: ImageSet, intervals: bool = False) -> Scores:
        return score(test, self._matches(model, test), self._study.threshold, intervals)

    def _summary(self, arm: Arm, runs: Sequence[_Run], baseline: Sequence[_Run]) -> dict[str, Any]:
        def over_seeds(group: str) -> dict[str, Any]:
            names = [name for name, own in runs[0].scores[group].items() if own["objects"]]
            return {name: _spread([run.scores[group][name]["map50"] for run in runs]) for name in names}

        own, base = ([run.scores["map50"] for run in side] for side in (runs, baseline))
        synthetic = arm.source and (arm.size or len(self._data.dataset(arm.source).samples))
        return {
            "group": arm.group,
            "synthetic_images": synthetic or 0,
            "real_images": arm.real,
            **{name: _spread([run.scores[name] for run in runs]) for name in ("map", "map50", "map75", "recall")},
            "over_baseline": float(np.mean(own) - np.mean(base)),
            "over_baseline_interval": None if arm.name == BASELINE else difference_interval(own, base),
            **{group: over_seeds(group) for group in ("per_class", "by_size", "by_visibility")},
            "models": [run.model.folder.relative_to(self._out).as_posix() for run in runs],
            "predictions": [self._predictions(r.model, self._test).relative_to(self._out).as_posix() for r in runs],
        }

    def _curves(self, summaries: Mapping[str, Any]) -> dict[str, Any]:
        series: dict[str, dict[int, Any]] = defaultdict(dict)
        for arm in (arm for arm in self._data.arms if arm.series):
            series[str(arm.series)][arm.real or arm.size or 0] = summaries[arm.name]
        if "synthetic" in series:
            series["synthetic"][summaries[BASELINE]["synthetic_images"]] = summaries[BASELINE]

        def fitted(points: Mapping[int, Any], name: str | None) -> dict[str, Any]:
            seeds = [(own["per_class"][name] if name else own["map50"])["seeds"] for own in points.values()]
            return fit_power_law(
                np.repeat(list(points), self._study.seeds).tolist(), np.ravel(seeds).tolist(), self._study.goal
            )

        return {
            kind: {
                "overall": fitted(points, None),
                "per_class": {n: fitted(points, n) for n in summaries[BASELINE]["per_class"]},
            }
            for kind, points in series.items()
            if len(points) > 1 or kind != "real alone"
        }

    def _matrix(self, runs: Mapping[str, Sequence[_Run]]) -> dict[str, Any] | None:
        if not (further := self._data.further_tests()):
            return None
        return {
            name: {
                "photographs": _spread([run.scores["map50"] for run in own]),
                **{
                    key: _spread([self._score(run.model, test)["map50"] for run in own])
                    for key, test in further.items()
                },
            }
            for name, own in runs.items()
            if name in (*self._data.sources, REFERENCE, self._judged.name)
        }

    def _gap(self, summaries: Mapping[str, Any]) -> dict[str, Any]:
        datasets = {name: self._data.dataset(name) for name in self._data.sources}
        backbone, hashes = self._study.training.backbone, {name: images.hash for name, images in datasets.items()}
        if not (path := self._out / f"gaps/{_key([self._test.hash, hashes, backbone, VERSION])}.json").is_file():
            write_json(path, gap(self._test, datasets, backbone, defaults.GAP_PICTURES))
        result = json.loads(path.read_bytes())
        nearness = [-result["datasets"][name]["distance"] for name in datasets]
        scores = [summaries[name]["map50"]["mean"] for name in datasets]
        ranked = len(datasets) > 2 and np.ptp(nearness) and np.ptp(scores)
        return result | {"rank_correlation": float(stats.spearmanr(nearness, scores).statistic) if ranked else None}

    def _sign_off(self, runs: Mapping[str, Sequence[_Run]]) -> dict[str, Any]:
        """Of the first seed. The best one would be chosen on the test set, and flattered by it."""
        bars, test = replace(self._study.sign_off, arm=self._judged.name), self._test
        model = runs[bars.arm][0].model
        reference = runs[REFERENCE][0].model if REFERENCE in runs and bars.arm != REFERENCE else None
        scores, reference_scores = (
            self._score(model, test, True),
            self._score(reference, test, True) if reference else None,
        )
        write_score_page(self._out / "errors.html", scores, test, self._matches(model, test))
        hashes = {f"Test set, {len(test.samples)} pictures": self._data.photographs.hash}
        for role, own in {"Model": model, **({"Reference": reference} if reference else {})}.items():
            hashes[f"{role} {own.folder.relative_to(self._out).as_posix()}"] = own.hash
            hashes |= {f"{role}'s backbone": own.backbone_hash} if own.backbone_hash else {}
            for number, dataset in enumerate(own.datasets, 1):
                hashes[f"{role}'s training set {number}, {dataset['images']} pictures"] = dataset["hash"]
            hashes[f"{role}'s predictions"] = file_hash(self._predictions(own, test)).hex()
        return {
            "bars": plain(bars),
            "source": self._judged.source,
            "classes": verdicts(scores, reference_scores, bars),
            "scores": scores,
            "reference": reference_scores,
            "not_covered": list(not_covered(test, scores, model.classes, bars)),
            "hashes": hashes,
        }


def _key(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]


def _spread(values: Sequence[float | None]) -> dict[str, Any]:
    known = [value for value in values if value is not None]
    deviation = float(np.std(known, ddof=1)) if len(known) > 1 else None
    return {"mean": float(np.mean(known)) if known else None, "deviation": deviation, "seeds": list(values)}
