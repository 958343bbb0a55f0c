"""The sets that a study trains and tests on: opened, generated, matched by class, and free of test pictures."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ...core.portable.names import FileNames
from ...io.datasets.class_names import new_names, same_ids
from ...io.datasets.sets import ImageSet
from ...recipe.text import load_recipe
from ..data.leaks import without_copies
from ..data.mixing import drawn_exactly, repeated
from ..data.reading import labelled, open_splits, open_test, training_part
from .settings import BASELINE, Study
from .variants import Source, Variant, plan

Generate = Callable[[Path, Path, Sequence[str]], None]
_SEEDS = 2**31


class StudyData:
    def __init__(self, study: Study, out: Path, generate: Generate, with_validation: bool) -> None:
        self._study, self._out, self._generate, self._with_validation = study, out, generate, with_validation
        self.photographs = labelled(open_test(study.test))
        self._other_tests = {name: labelled(open_test(path)) for name, path in study.other_tests.items()}
        self.copies_left_out: dict[str, int] = {}
        self._real = self._cleaned("real", training_part(open_splits(study.real), study.real)) if study.real else None
        self.sources, self.variants = plan(study, len(self._real.samples) if self._real else 0)
        names = FileNames()
        self._stems = {name: names.stem_for(name) for name in self.sources}
        self._splits = {name: open_splits(source.path) for name, source in self.sources.items() if source.path}
        self._training: dict[str, ImageSet] = {}
        self._validation: dict[str, ImageSet] = {}

    def dataset(self, name: str) -> ImageSet:
        """The training pictures of a source, which is generated when they are first asked for."""
        if name not in self._training:
            source = self.sources[name]
            splits = self._splits.get(name) or open_splits(self._made(source, f"datasets/{self._stems[name]}"))
            images = self._cleaned(name, training_part(splits, source.path or self._out))
            self._training[name] = images if name == BASELINE else images.with_classes(self.dataset(BASELINE).classes)
            if "val" in splits and self._with_validation:
                self._validation[name] = self._cleaned(f"{name}, val", splits["val"])
        return self._training[name]

    def validation(self, variant: Variant) -> ImageSet | None:
        return self._validation.get(variant.source) if variant.source and not variant.fine_tuned else None

    def parts(self, variant: Variant, seed: int) -> list[ImageSet]:
        """What a variant trains on; for a fine-tuned one, in its second stage."""
        real = self._real and drawn_exactly(self._named_as_baseline(self._real, all_classes=True), variant.real, seed)
        if real and (variant.fine_tuned or not variant.source):
            return [real]
        synthetic = self.dataset(variant.source or BASELINE)
        if real and variant.real:
            return _mixed(synthetic, real, variant.real_fraction, seed)
        return [drawn_exactly(synthetic, variant.size, seed) if variant.size else synthetic]

    def test(self) -> ImageSet:
        return self._named_as_baseline(self.photographs)

    def further_tests(self) -> dict[str, ImageSet]:
        tests = {name: self._named_as_baseline(images) for name, images in self._other_tests.items()}
        for name, source in self.sources.items() if self._study.compare.matrix else ():
            if images := self._synthetic_test(name, source):
                tests[f"{name} (synthetic)"] = images.with_classes(self.dataset(BASELINE).classes)
        return tests

    def _synthetic_test(self, name: str, source: Source) -> ImageSet | None:
        """From another seed: under one seed, two recipes have the same scenes, maybe in different splits."""
        if source.path:
            return self._held_out(name)
        assert self._study.recipe
        seed = (load_recipe(self._study.recipe, source.overrides).seed + _SEEDS // 2) % _SEEDS
        more = f"seed={seed}", f"images={self._study.compare.matrix}", "split=test"
        return open_test(
            self._made(replace(source, overrides=(*source.overrides, *more)), f"tests/{self._stems[name]}")
        )

    def _held_out(self, name: str) -> ImageSet | None:
        splits = self._splits[name]
        held_out = splits.get("test") or splits.get("val")
        trained_on = [self.dataset(source) for source in self.sources]
        return held_out and without_copies(held_out, trained_on, True, "")

    def _made(self, source: Source, folder: str) -> Path:
        assert self._study.recipe
        self._generate(self._study.recipe, self._out / folder, source.overrides)
        return self._out / folder

    def _cleaned(self, name: str, images: ImageSet) -> ImageSet:
        tests = [self.photographs, *self._other_tests.values()]
        kept = without_copies(images, tests, self._study.drop_copies, "`drop_copies: true`")
        if lost := len(images.samples) - len(kept.samples):
            self.copies_left_out[name] = lost
        return kept

    def _named_as_baseline(self, images: ImageSet, all_classes: bool = False) -> ImageSet:
        """A class that a test set does not list may be there unlabelled, so it is not scored."""
        renamed = images.with_classes(self.dataset(BASELINE).classes, self._study.rename)
        listed = set(same_ids(new_names(images.classes, self._study.rename), renamed.classes).values())
        kept = {key: name for key, name in renamed.classes.items() if all_classes or key in listed}
        return replace(renamed, classes=kept)


def _mixed(synthetic: ImageSet, real: ImageSet, fraction: float | None, seed: int) -> list[ImageSet]:
    """The scarcer side is repeated, so that the variant has every picture that its name promises."""
    if fraction is None:
        return [synthetic, real]
    total = max(len(real.samples) / fraction, len(synthetic.samples) / (1 - fraction))
    return [repeated(synthetic, round(total * (1 - fraction)), seed), repeated(real, round(total * fraction), seed)]
