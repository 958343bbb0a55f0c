"""The variants of a study: what each trains on."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InputError, suggestion
from ...core.portable.names import folded
from ...recipe.text import load_recipe
from .settings import BASELINE, Study

REFERENCE = "real only"
_LIGHT_OUTPUT = ("outputs=[coco]", "files.report=false")


@dataclass(frozen=True)
class Source:
    """A set that exists, or the recipe's overrides that make one."""

    path: Path | None = None
    overrides: tuple[str, ...] = ()


@dataclass(frozen=True)
class Variant:
    """`series` names the curve on which it is a point, at `size` synthetic or `real` real pictures."""

    name: str
    group: str
    source: str | None = BASELINE
    size: int | None = None
    real: int = 0
    real_fraction: float | None = None
    fine_tuned: bool = False
    series: str | None = None


def plan(study: Study, real_pictures: int) -> tuple[dict[str, Source], list[Variant]]:
    """Everything that can be refused before the first picture is rendered is refused here."""
    sources = list(_sources(study))
    variants = [Variant(name, group, name) for name, group, _ in sources]
    variants += [
        Variant(f"{size} synthetic", "Dataset size", size=size, series="synthetic") for size in study.compare.sizes
    ]
    variants += _real_variants(study, real_pictures)
    names = Counter(folded(variant.name) for variant in variants)
    if max(names.values()) > 1:
        raise InputError(f"Two variants are called '{names.most_common(1)[0][0]}'. Rename one in compare.")
    if folded(study.sign_off.arm) not in names:
        raise InputError(
            f"sign_off.arm: no variant is called '{study.sign_off.arm}'. {suggestion(study.sign_off.arm, names)}"
        )
    if study.recipe:
        _check_recipes(study, study.recipe, {name: source for name, _, source in sources if not source.path})
    return {name: source for name, _, source in sources}, variants


def _sources(study: Study) -> Iterator[tuple[str, str, Source]]:
    def made(*overrides: str) -> Source:
        return Source(overrides=(*_LIGHT_OUTPUT, *study.settings, *overrides))

    compare = study.compare
    yield BASELINE, "Baseline", Source(study.dataset) if study.dataset else made()
    yield from ((name, "Procedures", made(f"procedures={name}")) for name in compare.procedures)
    yield from ((f"without {name}", "Left out", made(f"{name}.enabled=false")) for name in compare.leave_out)
    yield from ((name, "Variants", made(*overrides)) for name, overrides in compare.variants.items())
    yield from ((name, "Variants", Source(path)) for name, path in compare.datasets.items())


def _real_variants(study: Study, available: int) -> Iterator[Variant]:
    compare, group = study.compare, "Real pictures"
    counts = compare.real_images or (available,) * bool(compare.real_shares)
    if max(counts, default=0) > available:
        raise InputError(f"compare.real_images asks for {max(counts)}, but {study.real} has {available} to train on.")
    for count in counts:
        if "alone" in compare.real_ways and count < available:
            yield Variant(f"{count} real alone", group, None, real=count, series="real alone")
        for real_fraction in (compare.real_shares or (None,)) if "mixed" in compare.real_ways else ():
            series = "real mixed" + (f" at {100 * real_fraction:g}%" if real_fraction else "")
            yield Variant(f"{count} {series}", group, real=count, real_fraction=real_fraction, series=series)
        if "fine_tuned" in compare.real_ways:
            yield Variant(f"{count} real fine-tuned", group, real=count, fine_tuned=True, series="real fine-tuned")
    if available:
        yield Variant(REFERENCE, group, None, real=available, series="real alone")


def _check_recipes(study: Study, path: Path, sources: dict[str, Source]) -> None:
    baseline = load_recipe(path, sources[BASELINE].overrides)
    for name, source in sources.items():
        try:
            load_recipe(path, source.overrides)
        except InputError as error:
            raise InputError(f"The variant '{name}': {error}") from None
    if off := [name for name in study.compare.leave_out if not getattr(baseline, name).enabled]:
        raise InputError(f"compare.leave_out: {off[0]} is already off in the baseline.")
    if max(study.compare.sizes, default=0) > baseline.images:
        raise InputError(f"compare.sizes asks for {max(study.compare.sizes)}, but the recipe makes {baseline.images}.")
