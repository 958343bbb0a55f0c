"""Every key of a study file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InputError
from ...io.datasets.label_files import read_text
from ...recipe.kinds import FRACTION, Choice, Choices, Flag, Location, Number, Place
from ...recipe.schema import group, parse, setting, settings_of
from ...recipe.settings import MAX_IMAGES, PRESETS, PROCEDURES, Recipe
from ...recipe.structured import Text
from ...recipe.text import MAX_BYTES, read_yaml, with_value
from .. import defaults
from .kinds import COUNT, LONGER_SIDE, ByName, Command, ModelName, Overrides, Sentence, Several

GROUPS = tuple(
    item.key.removesuffix(".enabled") for item in settings_of(Recipe) if item.key.endswith(".enabled") and item.default
)
WAYS = ("alone", "mixed", "fine_tuned")
BASELINE = "baseline"

Words = tuple[str, ...]


@dataclass(frozen=True)
class TrainingSettings:
    steps: int = setting(defaults.STEPS, COUNT, "Steps of 4 pictures, the same for every variant.")
    fine_tune_steps: int = setting(defaults.FINE_TUNE_STEPS, COUNT, "Further steps on the real pictures.")
    size: int = setting(defaults.LONGER_SIDE, LONGER_SIDE, "The longer side at which pictures are seen.")
    backbone: str = setting(defaults.BACKBONE, ModelName(), "A DINOv2 on Hugging Face, or its folder.")
    command: Words = setting((), Command(), "Another trainer's command.")
    fine_tune_command: Words = setting((), Command(), "Its command to go on from {start}.")
    predict_command: Words = setting((), Command(), "Its command to predict.")


@dataclass(frozen=True)
class Comparisons:
    procedures: Words = setting((), Several(Choice((*PROCEDURES, *PRESETS))), "Procedures alone, and preset mixes.")
    leave_out: Words = setting((), Several(Choice(GROUPS)), "Randomisation groups to switch off in turn.")
    variants: Mapping[str, Words] = setting({}, ByName(Overrides()), "Further variants, each with its recipe settings.")
    datasets: Mapping[str, Path] = setting({}, ByName(Location()), "Further variants, from sets that exist.")
    sizes: tuple[int, ...] = setting((), Several(COUNT), "Numbers of the baseline's training pictures.")
    real_images: tuple[int, ...] = setting((), Several(COUNT), "Numbers of real training pictures.")
    real_ways: Words = setting(WAYS, Choices(WAYS), "How each number is used.")
    real_shares: tuple[float, ...] = setting((), Several(Number(0.001, 0.99)), "Of a mix. Unset: each picture once.")
    matrix: int = setting(0, Number(0, MAX_IMAGES, whole=True), "Pictures in a synthetic test set for each dataset.")
    gap: bool = setting(True, Flag(), "Measure each dataset's gap to the test set.")


@dataclass(frozen=True)
class SignOffSettings:
    arm: str = setting(BASELINE, Text(), "The variant whose first seed's model is judged.")
    precision: float = setting(0.9, Number(0, 2), "The bar, as a fraction of the real-only reference's precision.")
    recall: float = setting(0.9, Number(0, 2), "The bar, as a fraction of its recall.")
    examples: int = setting(30, COUNT, "A class with fewer test objects gets no verdict.")
    not_covered: Words = setting((), Several(Sentence()), "Conditions that you know the test set to lack.")


@dataclass(frozen=True)
class Study:
    test: Path = setting(None, Location(), "The frozen test set.")
    recipe: Path | None = setting(None, Location(), "The baseline's recipe.")
    settings: Words = setting((), Overrides(), "Recipe settings for every variant.")
    dataset: Path | None = setting(None, Location(), "A set that exists, as the baseline in place of a recipe.")
    real: Path | None = setting(None, Location(), "Labelled photographs to train on, apart from the test set.")
    other_tests: Mapping[str, Path] = setting({}, ByName(Location()), "Further columns of the matrix.")
    rename: Mapping[str, str] = setting({}, ByName(Text()), "Classes of the photographs, and the baseline's names.")
    drop_copies: bool = setting(False, Flag(), "Leave copies of test pictures out of training, rather than stop.")
    seeds: int = setting(3, Number(1, 100, whole=True), "How often each variant is trained.")
    threshold: float = setting(defaults.THRESHOLD, FRACTION, "The score from which a detection counts.")
    goal: float = setting(0.9, Number(0.01, 0.99), "The mAP50 for which the number of images is estimated.")
    training: TrainingSettings = group(TrainingSettings)
    compare: Comparisons = group(Comparisons)
    sign_off: SignOffSettings = group(SignOffSettings)


def load_study(path: Path, overrides: Sequence[str] = ()) -> Study:
    raw = read_yaml(read_text(path, MAX_BYTES), str(path))
    if not isinstance(raw, dict):
        raise InputError(f"{path} is not a study. It needs at least `recipe:` and `test:`.")
    for key, _, value in (override.partition("=") for override in overrides):
        if not key.strip() or not value:
            raise InputError(f"--set needs key.path=value, not '{key}'.")
        raw = with_value(raw, key.strip().split(".", 8), read_yaml(value, f"--set {key}"))
    study = parse(Study, raw, Place("", path.absolute().parent))
    if problem := _problem(study):
        raise InputError(f"{path}: {problem}.")
    return study


def _problem(study: Study) -> str | None:
    compare, training = study.compare, study.training
    if not study.test:
        return "name the test photographs with `test:`"
    if bool(study.recipe) == bool(study.dataset):
        return "name the baseline with either `recipe:` or `dataset:`"
    if study.dataset and (study.settings or compare.procedures or compare.leave_out or compare.variants):
        return "settings, procedures, leave_out and variants need a `recipe:`"
    if (compare.real_images or compare.real_shares) and not study.real:
        return "real_images and real_shares need photographs to train on, under `real:`"
    if bool(training.command) != bool(training.predict_command) or (
        training.fine_tune_command and not training.command
    ):
        return "another trainer needs both training.command and training.predict_command"
    fine_tunes = (compare.real_images or compare.real_shares) and "fine_tuned" in compare.real_ways
    if fine_tunes and training.command and not training.fine_tune_command:
        return "give training.fine_tune_command, or leave fine_tuned out of compare.real_ways"
    return None
