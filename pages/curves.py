"""The chart of mAP50 against the number of training images."""

from collections.abc import Iterator, Mapping
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from .builder import tag

_WIDTH, _HEIGHT = 520, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 500, 12, 256
_TICK_GAP = 44


def learning_curve(fits: Mapping[str, Mapping[str, Any]], goal: float, across: str) -> Element:
    """A line for each of `fit_power_law`'s results, with the `sizes` and `map50` that it was fitted to."""
    sizes = sorted({size for fit in fits.values() for size in fit["sizes"]})
    needed = [fit["needed"] for fit in fits.values() if fit["needed"]]
    ends = np.log([sizes[0] / 1.25, 1.25 * max([*sizes, *needed])])

    def at(size: Any, score: Any) -> Any:
        return np.round([np.interp(np.log(size), ends, [_LEFT, _RIGHT]), np.interp(score, [0, 1], [_BOTTOM, _TOP])], 1)

    def series(fit: Mapping[str, Any]) -> Iterator[Element]:
        tried, scores = np.array(fit["sizes"]), np.array(fit["map50"])
        yield _line(at(np.unique(tried), [scores[tried == size].mean() for size in np.unique(tried)]), "mean")
        if fit["g"] is not None:
            along = np.geomspace(tried.min(), max(tried.max(), fit["needed"] or 0), 40)
            yield _line(at(along, 1 - 10 ** fit["b"] * along ** fit["g"]), "fitted")
        for size, score, (x, y) in zip(tried, scores, at(tried, scores).T, strict=True):
            yield tag("circle", tag("title", f"{size:,} images: {score:.3f}"), cx=str(x), cy=str(y), r="3")

    axes, last_x = [_text(across, (_LEFT + _RIGHT) / 2, _HEIGHT - 6, "middle")], -np.inf
    for score in np.linspace(0, 1, 6):
        axes += [
            _line(line := at(np.exp(ends), [score] * 2), "grid"),
            _text(f"{score:.1f}", _LEFT - 6, line[1, 0] + 4, "end"),
        ]
    for size in sorted({*sizes, *needed}):
        if (x := at(size, 0)[0]) - last_x >= _TICK_GAP:
            axes += [_line(at([size] * 2, [0, 1]), "grid"), _text(f"{size:,}", last_x := x, _BOTTOM + 17, "middle")]
    axes += [_line(line := at(np.exp(ends), [goal] * 2), "goal"), _text("goal", _LEFT + 4, line[1, 0] + 13, "start")]
    lines = (tag("g", *series(fit), kind=f"series-{number % 6}") for number, fit in enumerate(fits.values()))
    title = f"mAP50 against {across.lower()}"
    key = (tag("span", tag("i"), name, kind=f"series-{number % 6}") for number, name in enumerate(fits))
    return tag(
        "figure",
        tag("figcaption", title, tag("small", "A dot is a seed, the line their mean, and the dashed line the fit.")),
        tag("svg", *axes, *lines, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=title),
        tag("p", *key, kind="key"),
        kind="plot",
    )


def _line(points: Any, kind: str) -> Element:
    return tag("polyline", points=" ".join(f"{x},{y}" for x, y in points.T), kind=kind)


def _text(text: str, x: float, y: float, anchor: str) -> Element:
    return tag("text", text, x=f"{x:g}", y=f"{y:g}", text_anchor=anchor)
