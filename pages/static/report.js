"use strict";

function showReport(report) {
  report.styles = new Map(report.legend.map(([name, [number, colour, ink]]) => [name, { name, number, colour, ink }]));
  const controls = new Controls(), viewer = new Viewer(stepTo, leavePicture);
  const galleries = report.datasets.map((_, at) => new Gallery(report, at, (page) => turnTo(at, page), (index) => openPicture(at, index)));
  let pages, opened = null; // each gallery's page, and the gallery and index of the picture that is open
  let plotted = null;

  function remember(isNewEntry = false) {
    const address = controls.asAddress();
    if (pages.some(Boolean)) address.set("pages", pages.map((page) => page + 1).join("-"));
    if (opened) address.set("picture", `${opened.gallery.datasetNumber}-${opened.index}`);
    const url = Object.assign(new URL(location), { search: address });
    if (isNewEntry) history.pushState("opened", "", url);
    else history.replaceState(history.state, "", url);
  }

  function applyControls() {
    const choices = controls.choices();
    galleries.forEach((gallery) => gallery.filter(choices));
    if (plotted !== choices.className) document.querySelector(".plots").replaceChildren(...plotsOf(report, choices.className));
    plotted = choices.className;
    if (opened) viewer.show(opened.gallery, opened.index);
    galleries.forEach((gallery, at) => gallery.show(pages[at]));
  }

  function applyAddress() {
    const address = new URLSearchParams(location.search), numbers = (name) => address.get(name)?.split("-").map((text) => parseInt(text)) ?? [];
    const [at, index] = numbers("picture");
    if (opened && !address.has("picture")) return closePicture(); // the switches stay as they were set in the viewer
    controls.set(address);
    pages = galleries.map((_, at) => (numbers("pages")[at] || 1) - 1);
    opened = galleries[at]?.rows[index] ? { gallery: galleries[at], index } : null;
    applyControls();
  }

  function turnTo(at, page) {
    galleries[at].show((pages[at] = page));
    remember();
  }

  function openPicture(at, index) {
    opened = { gallery: galleries[at], index };
    viewer.show(opened.gallery, index);
    remember(true);
  }

  function stepTo(gallery, index) {
    opened = { gallery, index };
    viewer.show(gallery, index);
    remember();
  }

  // Close does what Back does, so that it leaves no entry behind. Until that has happened, a second one must not count.
  function leavePicture() {
    if (!opened || opened.isLeft) return;
    opened.isLeft = true;
    if (history.state === "opened") history.back();
    else closePicture();
  }

  async function closePicture() {
    const { gallery, index } = opened;
    opened = null;
    viewer.close();
    pages[gallery.datasetNumber] = gallery.pageOf(index);
    remember();
    await gallery.show(pages[gallery.datasetNumber]);
    gallery.focus(index);
  }

  const tried = galleries.length > 1 ? [] : galleries[0].words("split", galleries[0].rows.filter((row) => row.judged));
  const splits = galleries.flatMap((gallery) => gallery.words("split"));
  controls.offer("className", report.styles.keys());
  controls.offer("procedure", galleries.flatMap((gallery) => gallery.words("procedure")));
  controls.offer("split", splits, tried.length === 1 && splits.length > 1 ? tried[0] : null);
  document.querySelectorAll("#gallery .columns > div").forEach((column, at) => column.append(galleries[at].node));
  document.getElementById("controls").onsubmit = (event) => event.preventDefault();
  document.addEventListener("input", (event) => {
    if (event.target.name === "score" || !event.target.closest("#layers")) pages.fill(0);
    applyControls();
    remember();
  });
  addEventListener("popstate", applyAddress);
  applyAddress();
}
