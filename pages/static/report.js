"use strict";

const FAULTS_SHOWN = 12;

function verdictOf({ verdict, advice }) {
  const faults = sum(Object.values(verdict.fault_counts));
  const counts = `${number(verdict.images)} images and ${number(verdict.instances)} instances`;
  const kinds = Object.entries(verdict.fault_counts).map(([kind, count]) => `${kind}: ${number(count)}`);
  const list = (texts) => texts.length > 0 && element("ul", {}, texts.map((text) => element("li", {}, text)));
  return element("div", {},
    element("p", { className: faults ? "verdict bad" : "verdict good" }, faults ? `${number(faults)} faults in ${counts}` : `No fault in ${counts}`),
    faults > 0 && element("p", {}, kinds.join(" · ")),
    list(verdict.faults.slice(0, FAULTS_SHOWN).map((fault) => `${fault.where}: ${fault.kind}: ${fault.detail}`)),
    verdict.unchecked.map((text) => element("p", { className: "note" }, text)),
    advice.length > 0 && element("h3", {}, "Advice"),
    list(advice),
  );
}

function recipeOf(dataset) {
  if (!dataset.recipe) return element("p", { className: "note" }, "Made elsewhere, so there is no recipe.");
  const timings = Object.entries(dataset.timings ?? {}).map(([stage, seconds]) => [
    stage.replace(/_s$/, "").replace("_", "-"),
    `${number(Math.round(10 * seconds) / 10)} s`,
    `${(seconds / Math.max(dataset.verdict.images, 1)).toFixed(3)} s an image`,
  ]);
  const makers = (dataset.made_by ?? [dataset.versions]).map((maker, _, all) => {
    const images = all.length > 1 ? `: images ${maker.images.map((ends) => ends.join(" to ")).join(", ")}` : "";
    return `PartSynth ${maker?.partsynth}, Blender ${maker?.blender}${images}.`;
  });
  return element("div", {},
    element("p", {}, `${dataset.device}. ${makers.join(" ")}`),
    table(timings),
    element("p", { className: "note" }, "Labels and writing overlap with rendering, so the stages add up to more than the total."),
    element("pre", {}, dataset.recipe),
  );
}

function showReport(report) {
  const several = report.datasets.length > 1;
  const fill = (section, contentOf) => document.querySelector(`#${section} .columns`).replaceChildren(
    ...report.datasets.map((dataset, index) => element("div", {}, (several || section === "verdict") && element("h2", { className: "name" }, dataset.name), contentOf(dataset, index))),
  );
  document.title = `${report.datasets.map((dataset) => dataset.name).join(" and ")}: PartSynth report`;
  const galleries = report.datasets.map((_, index) => new Gallery(report, index));
  const controls = document.getElementById("controls").elements;
  const choices = {
    className: report.datasets.flatMap((dataset) => dataset.classes.map((entry) => entry.name)),
    split: galleries.flatMap((gallery) => gallery.words(0)),
    procedure: galleries.flatMap((gallery) => gallery.words(1)),
  };
  for (const [name, words] of Object.entries(choices)) {
    choices[name] = [null, ...new Set(words)];
    controls[name].append(...choices[name].map((word) => element("option", {}, word ?? "All")));
  }
  const chosen = (name) => choices[name][controls[name].selectedIndex];

  function applyFilters() {
    const visibility = controls.visibility.value && controls.visibility.value.split(",").map(Number);
    const filters = { className: chosen("className"), split: chosen("split"), procedure: chosen("procedure"), visibility, faulty: controls.faulty.checked };
    galleries.forEach((gallery) => gallery.filter(filters));
    fill("plots", (dataset) => plotsOf(dataset, filters.className, report));
  }

  document.getElementById("controls").onchange = (event) =>
    event.target.closest("#layers") ? galleries.forEach((gallery) => gallery.show(gallery.page)) : applyFilters();
  document.getElementById("zoom").onclick = (event) => event.target.id === "zoom" && event.target.close();
  fill("verdict", verdictOf);
  fill("gallery", (_, index) => galleries[index].node);
  fill("recipe", recipeOf);
  applyFilters();
}
