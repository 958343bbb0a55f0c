"use strict";

const MOST_CLASSES_DRAWN = 24;

function plot(title, note, ...content) {
  return element("figure", { className: "plot" }, element("figcaption", {}, title, element("small", {}, note)), ...content);
}

function histogram(counts, labelOf) {
  const most = Math.max(...counts, 1);
  const bars = counts.map((count, index) => {
    const bar = element("i");
    bar.style.height = `${(100 * count) / most}%`;
    return element("div", { title: `from ${labelOf(index)}: ${number(count)}` }, bar, element("span", {}, index % 2 ? "" : labelOf(index)));
  });
  return element("div", { className: "histogram" }, element("b", {}, number(most)), bars);
}

function heatMap(rows) {
  const most = Math.max(...rows.flat(), 1);
  const map = element("div", { className: "heat" }, rows.flat().map((count) => {
    const cell = element("i", { title: number(count), className: count ? "" : "empty" });
    if (count) cell.style.opacity = 0.2 + (0.8 * count) / most;
    return cell;
  }));
  map.style.gridTemplateColumns = `repeat(${rows[0].length}, 1fr)`;
  return map;
}

function balance(classes) {
  const most = Math.max(...classes.map((entry) => entry.instances), 1);
  return element("div", { className: "balance" }, table(classes.map((entry) => {
    const bar = element("i");
    bar.style.width = `${(100 * entry.instances) / most}%`;
    return [entry.name, bar, number(entry.instances)];
  })));
}

function plotsOf(dataset, className, report) {
  const classes = dataset.classes.filter((entry) => className === null || entry.name === className);
  if (!classes.length) return element("p", {}, "This dataset has no such class.");
  const add = (one, other) => one.map((value, index) => (Array.isArray(value) ? add(value, other[index]) : value + other[index]));
  const total = (key) => classes.map((entry) => entry[key]).reduce(add);
  const of = className ?? "all classes";
  const posed = classes.filter((entry) => sum(entry.viewpoints.flat()));
  const coverage = posed.slice(0, MOST_CLASSES_DRAWN).map((entry) => {
    const cells = entry.viewpoints.flat();
    return element("div", {}, heatMap(entry.viewpoints), `${entry.name}: ${Math.round((100 * cells.filter(Boolean).length) / cells.length)}%`);
  });
  const more = posed.length > MOST_CLASSES_DRAWN ? " Choose a class above to see the others." : "";
  return element("div", { className: "plots" },
    plot("Class balance", "Instances, without ignore regions", balance(dataset.classes)),
    plot("Box size", `Longer side in pixels, ${of}`, histogram(total("sizes"), (index) => report.sizeEdges[index])),
    plot("Position", `Box centres in the picture, ${of}`, heatMap(total("positions"))),
    sum(total("visibility")) > 0 && plot("Visibility", `Visible fraction, ${of}`, histogram(total("visibility"), (index) => `${10 * index}%`)),
    plot("Brightness", "Each picture's mean, from 0 to 255", histogram(dataset.brightness, (index) => 16 * index)),
    posed.length > 0 && plot("Viewpoint coverage", `Directions to the camera in the part frame, +z at the top.${more}`, element("div", { className: "coverage" }, coverage)),
  );
}
