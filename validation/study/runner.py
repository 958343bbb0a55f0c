"""A study: every variant, trained with every seed, scored on one frozen test set.

A model's folder is named by a hash of all that decides it. So a study that is stopped, extended or edited reuses
what still holds, and nothing else.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from ...core.errors import InputError
from ...core.portable.names import folded
from ...core.version import VERSION
from ...io.datasets.sets import ImageSet
from ...io.files import file_hash, write_json
from ...io.output_folders import resumed_folder
from ...recipe.schema import plain
from .. import defaults
from ..metrics.gap import gap
from ..metrics.intervals import difference_interval
from ..metrics.matching import Matches, match
from ..metrics.power_law import fit_power_law
from ..metrics.predictions import read_predictions, write_predictions
from ..metrics.scoring import Scores, score
from ..training.ml_extra import checked_backbone
from ..training.model import Model, short_hash
from ..training.reference_trainer import ReferenceTrainer
from ..training.trainers import Trainer, identity, predict, train, trainer_for
from .data import Generate, StudyData
from .settings import BASELINE, Study
from .sign_off import class_verdict, not_covered, verdicts
from .variants import REFERENCE, Variant

RECORD = "study.json"


class _Run(NamedTuple):
    model: Model
    scores: Scores


class Outcome(NamedTuple):
    """What results.json holds, and the matches of the model that the sign-off judges."""

    results: dict[str, Any]
    test: ImageSet
    matches: list[Matches]


def run_study(study: Study, file: Path, out: Path, generate: Generate) -> Outcome:
    settings = study.training

    def trainer(command: Sequence[str], steps: int = settings.steps) -> Trainer:
        reference = ReferenceTrainer(steps, settings.backbone, settings.size, out / "features")
        return trainer_for(command, reference, file.absolute().parent)

    data = StudyData(study, out, generate, trainer(settings.command).uses_validation)
    trainer(settings.command).load()
    if study.compare.gap:
        checked_backbone(settings.backbone)
    with resumed_folder(out, RECORD) as earlier:
        if earlier and earlier.get("test_hash") != data.photographs.hash and (out / "models").exists():
            raise InputError(
                f"{study.test} is not the test set that {out} was begun with. Name another folder with -o."
            )
        record = {"generator": "partsynth", "test_hash": data.photographs.hash, **plain(study)}
        write_json(out / RECORD, record, indent=2)
        outcome = _Runner(study, data, out, trainer).run()
        write_json(out / "results.json", outcome.results, indent=2)
    return outcome


class _Runner:
    def __init__(self, study: Study, data: StudyData, out: Path, trainer: Callable[..., Trainer]) -> None:
        self._study, self._data, self._out, self._trainer = study, data, out, trainer
        self._test = data.test()
        self._judged = next(variant for variant in data.variants if folded(variant.name) == folded(study.sign_off.arm))

    def run(self) -> Outcome:
        study, variants = self._study, self._data.variants
        for variant in (variant for variant in variants if variant.size):  # refuses a large one before any training
            self._data.parts(variant, 0)
        runs = {variant.name: [self._run(variant, seed) for seed in range(study.seeds)] for variant in variants}
        summaries = {variant.name: self._summary(variant, runs[variant.name], runs[BASELINE]) for variant in variants}
        results = {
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
        return Outcome(results, self._test, self._matches(runs[self._judged.name][0].model, self._test))

    def _run(self, variant: Variant, seed: int) -> _Run:
        model = self._model(variant, seed)
        scores = self._score(model, self._test)
        print(f"{variant.name}, seed {seed}: mAP50 {scores['map50']:.3f}", file=sys.stderr, flush=True)
        return _Run(model, scores)

    def _model(self, variant: Variant, seed: int) -> Model:
        settings, start = self._study.training, None
        trainer, parts = self._trainer(settings.command), self._data.parts(variant, seed)
        if variant.fine_tuned:
            start = self._model(self._data.variants[0], seed)
            trainer = self._trainer(settings.fine_tune_command, settings.fine_tune_steps)
        folder = self._out / "models" / short_hash(identity(trainer, parts, seed, start))
        return train(trainer, parts, self._data.validation(variant), folder, seed, start)

    def _predictions(self, model: Model, test: ImageSet) -> Path:
        command = self._study.training.predict_command
        named = [(sample.id, sample.path.name) for sample in test.samples]
        if not (path := model.folder / f"predictions/{short_hash([test.hash, named, command])}.json").is_file():
            write_predictions(path, predict(self._trainer(command), model, test), test)
        return path

    def _matches(self, model: Model, test: ImageSet) -> list[Matches]:
        return match(test, read_predictions(self._predictions(model, test), test))

    def _score(self, model: Model, test: ImageSet, intervals: bool = False) -> Scores:
        return score(test, self._matches(model, test), self._study.threshold, intervals)

    def _summary(self, variant: Variant, runs: Sequence[_Run], baseline: Sequence[_Run]) -> dict[str, Any]:
        def over_seeds(group: str) -> dict[str, Any]:
            names = [name for name, scores in runs[0].scores[group].items() if scores["objects"]]
            return {name: _averaged([run.scores[group][name]["map50"] for run in runs]) for name in names}

        map50, base = ([run.scores["map50"] for run in side] for side in (runs, baseline))
        synthetic = variant.source and (variant.size or len(self._data.dataset(variant.source).samples))
        return {
            "group": variant.group,
            "synthetic_images": synthetic or 0,
            "real_images": variant.real,
            **{name: _averaged([run.scores[name] for run in runs]) for name in ("map", "map50", "map75", "recall")},
            "over_baseline": float(np.mean(map50) - np.mean(base)),
            "over_baseline_interval": None if variant.name == BASELINE else difference_interval(map50, base),
            **{group: over_seeds(group) for group in ("per_class", "by_size", "by_visibility")},
            "models": [run.model.folder.relative_to(self._out).as_posix() for run in runs],
            "predictions": [self._predictions(r.model, self._test).relative_to(self._out).as_posix() for r in runs],
        }

    def _curves(self, summaries: Mapping[str, Any]) -> dict[str, Any]:
        series: dict[str, dict[int, Any]] = defaultdict(dict)
        for variant in (variant for variant in self._data.variants if variant.series):
            series[str(variant.series)][variant.real or variant.size or 0] = summaries[variant.name]
        if "synthetic" in series:
            series["synthetic"][summaries[BASELINE]["synthetic_images"]] = summaries[BASELINE]

        def fitted(points: Mapping[int, Any], name: str | None) -> dict[str, Any]:
            seeds = [(point["per_class"][name] if name else point["map50"])["seeds"] for point in points.values()]
            sizes, scores = np.repeat(list(points), self._study.seeds).tolist(), np.ravel(seeds).tolist()
            return fit_power_law(sizes, scores, self._study.goal) | {"sizes": sizes, "map50": scores}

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
                "photographs": _averaged([run.scores["map50"] for run in by_seed]),
                **{
                    key: _averaged([self._score(run.model, test)["map50"] for run in by_seed])
                    for key, test in further.items()
                },
            }
            for name, by_seed in runs.items()
            if name in (*self._data.sources, REFERENCE, self._judged.name)
        }

    def _gap(self, summaries: Mapping[str, Any]) -> dict[str, Any]:
        datasets = {name: self._data.dataset(name) for name in self._data.sources}
        backbone, hashes = self._study.training.backbone, {name: images.hash for name, images in datasets.items()}
        if not (path := self._out / f"gaps/{short_hash([self._test.hash, hashes, backbone, VERSION])}.json").is_file():
            write_json(path, gap(self._test, datasets, backbone, defaults.GAP_PICTURES, trials=False))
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
        scores = self._score(model, test, True)
        reference_scores = self._score(reference, test, True) if reference else None
        hashes = {f"Test set, {len(test.samples)} pictures": self._data.photographs.hash}
        for title, trained in {"Model": model, **({"Reference": reference} if reference else {})}.items():
            hashes[f"{title} {trained.folder.relative_to(self._out).as_posix()}"] = trained.hash
            hashes |= {f"{title}'s backbone": trained.backbone_hash} if trained.backbone_hash else {}
            for number, dataset in enumerate(trained.datasets, 1):
                hashes[f"{title}'s training set {number}, {dataset['images']} pictures"] = dataset["hash"]
            hashes[f"{title}'s predictions"] = file_hash(self._predictions(trained, test)).hex()
        return {
            "bars": plain(bars),
            "source": self._judged.source,
            "classes": verdicts(scores, reference_scores, bars),
            "overall": class_verdict(scores, reference_scores, bars),
            "scores": scores,
            "reference": reference_scores,
            "not_covered": list(not_covered(test, scores, model.classes, bars)),
            "hashes": hashes | {f"The study's settings, {RECORD}": file_hash(self._out / RECORD).hex()},
        }


def _averaged(values: Sequence[float | None]) -> dict[str, Any]:
    known = [value for value in values if value is not None]
    deviation = float(np.std(known, ddof=1)) if len(known) > 1 else None
    return {"mean": float(np.mean(known)) if known else None, "deviation": deviation, "seeds": list(values)}
