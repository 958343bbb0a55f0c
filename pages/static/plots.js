"use strict";

// Every plot holds all datasets on one pair of axes. A series is a dataset's number and name, and its counts. Several
// are shown as shares of their own totals, so that a small dataset can be held against a large one.
const MOST_CLASSES_DRAWN = 24, SERIES_COLOURS = 6;

const seriesClass = (series) => `series-${series.at % SERIES_COLOURS}`;
const percent = (share) => `${+(100 * share).toPrecision(2)}%`;
const shares = (counts) => {
  const total = sum(counts.flat()) || 1;
  return counts.flat().map((count) => count / total);
};
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 1e-9);

function histogram(all, labelOf, several) {
  const heights = all.map((series) => (several ? shares(series.counts) : series.counts)), most = largest(heights.flat());
  const bins = all[0].counts.map((_, bin) => element("div", {},
    all.map((series, at) => element("i", {
      className: seriesClass(series),
      title: `${series.name}, from ${labelOf(bin)}: ${number(series.counts[bin])}`,
      style: { height: `${(100 * heights[at][bin]) / most}%` },
    })),
    element("span", {}, bin % 2 ? "" : String(labelOf(bin))),
  ));
  return element("div", { className: "histogram" }, element("b", {}, several ? percent(most) : number(Math.round(most))), bins);
}

function heatMaps(all, titleOf) {
  const most = largest(all.flatMap((series) => shares(series.counts)));
  return element("div", { className: "maps" }, all.map((series) => {
    const counts = series.counts.flat(), cells = shares(counts).map((share, cell) =>
      element("i", { title: number(counts[cell]), className: share ? "" : "empty", style: { opacity: share ? 0.2 + (0.8 * share) / most : 1 } }));
    const style = { gridTemplateColumns: `repeat(${series.counts[0].length}, 1fr)` };
    return element("div", {}, element("div", { className: `heat ${seriesClass(series)}`, style }, cells), titleOf(series));
  }));
}

function balance(all, names, several) {
  const widths = all.map((series) => shares(series.counts)), most = largest(widths.flat());
  return element("div", { className: "balance" }, element("table", {}, names.map((name, row) => tableRow([
    name,
    all.map((series, at) => element("i", { className: seriesClass(series), style: { width: `${(100 * widths[at][row]) / most}%` } })),
    all.map((series, at) => element("div", {}, number(series.counts[row]) + (several ? ` (${percent(widths[at][row])})` : ""))),
  ]))));
}

function plotsOf(report, className) {
  const several = report.datasets.length > 1, names = [...report.styles.keys()], of = className || "all classes";
  const add = (one, other) => one.map((value, index) => (Array.isArray(value) ? add(value, other[index]) : value + other[index]));
  const seriesOf = (countsOf) => report.datasets
    .map((dataset, at) => ({ at, name: dataset.name, counts: countsOf(dataset) }))
    .filter((series) => series.counts && sum(series.counts.flat()));
  const total = (key, name = className) => seriesOf((dataset) => {
    const chosen = dataset.classes.filter((entry) => !name || entry.name === name);
    return chosen.length > 0 && chosen.map((entry) => entry[key]).reduce(add);
  });
  const plot = (title, note, all, draw) => all.length > 0 && element("figure", { className: "plot" },
    element("figcaption", {}, title, element("small", {}, note + (several ? ", as shares of each dataset" : ""))),
    draw(all),
    several && element("p", { className: "key" }, all.map((series) => element("span", { className: seriesClass(series) }, element("i"), series.name))),
  );
  const bars = (labelOf) => (all) => histogram(all, labelOf, several);
  const instances = seriesOf((dataset) => {
    const counts = new Map(dataset.classes.map((entry) => [entry.name, entry.instances]));
    return names.map((name) => counts.get(name) ?? 0);
  });
  const posed = (className ? [className] : names).values().map((name) => [name, total("viewpoints", name)]).filter(([, all]) => all.length);
  const coverage = () => element("div", { className: "coverage" }, posed.take(MOST_CLASSES_DRAWN).toArray().map(([name, all]) =>
    heatMaps(all, ({ counts }) => `${name}: ${Math.round((100 * counts.flat().filter(Boolean).length) / counts.flat().length)}%`)));
  const others = !className && names.length > MOST_CLASSES_DRAWN ? ` (the first ${MOST_CLASSES_DRAWN} classes; choose another above)` : "";
  return [
    plot("Class balance", "Instances, without ignore regions", instances, (all) => balance(all, names, several)),
    plot("Box size", `Longer side in pixels, ${of}`, total("sizes"), bars((bin) => report.sizeEdges[bin])),
    plot("Position", `Box centres in the picture, ${of}`, total("positions"), (all) => heatMaps(all, () => "")),
    plot("Visibility", `Visible fraction, ${of}`, total("visibility"), bars((bin) => `${10 * bin}%`)),
    plot("Brightness", "Each picture's mean, from 0 to 255", seriesOf((dataset) => dataset.brightness), bars((bin) => 16 * bin)),
    plot("Viewpoint coverage", `Directions to the camera in the part frame, +z at the top${others}`, total("viewpoints"), coverage),
  ].filter(Boolean);
}
