"use strict";

const IMAGES_PER_PAGE = 30;
const labelScripts = new Map();

function labelsLoaded(name, entries) {
  labelScripts.get(name).resolve(entries);
}

class Gallery {
  constructor(report, datasetNumber) {
    Object.assign(this, { report, datasetNumber, dataset: report.datasets[datasetNumber], page: 0, matches: [], turn: 0 });
    // A row is split, procedure, has a fault, and then class and visible percentage for each instance.
    this.rows = this.dataset.rows.map((row) => row.split(",").map(Number));
    this.status = element("span", { className: "status" });
    this.back = element("button", { onclick: () => this.show(this.page - 1) }, "Previous");
    this.next = element("button", { onclick: () => this.show(this.page + 1) }, "Next");
    this.tiles = element("div", { className: "tiles" });
    this.node = element("div", {}, element("p", { className: "pager" }, this.back, this.next, this.status), this.tiles);
  }

  words(column) {
    return [...new Set(this.rows.map((row) => row[column]))].map((index) => this.dataset.words[index]).filter(Boolean);
  }

  filter({ className, procedure, split, visibility, faulty }) {
    const code = (word) => (word === null ? null : this.dataset.words.indexOf(word));
    const [wantedClass, wantedSplit] = [className, split].map(code);
    const wantedProcedure = this.words(1).length ? code(procedure) : null; // photographs have no procedure
    const hasInstance = (row) => {
      for (let at = 3; at < row.length; at += 2) {
        const visible = !visibility || (row[at + 1] >= visibility[0] && row[at + 1] <= visibility[1]);
        if (visible && (wantedClass === null || row[at] === wantedClass)) return true;
      }
      return wantedClass === null && !visibility;
    };
    this.matches = [];
    this.rows.forEach((row, index) => {
      const placed = (wantedSplit === null || row[0] === wantedSplit) && (wantedProcedure === null || row[1] === wantedProcedure);
      if (placed && (!faulty || row[2]) && hasInstance(row)) this.matches.push(index);
    });
    this.show(0);
  }

  async entry(index) {
    const name = `${this.datasetNumber}_${Math.floor(index / this.report.perScript)}`;
    if (!labelScripts.has(name)) {
      const script = {};
      script.entries = new Promise((resolve) => (script.resolve = resolve));
      labelScripts.set(name, script);
      document.head.append(element("script", { src: `labels/${name}.js`, onerror: () => script.resolve([]) }));
    }
    return (await labelScripts.get(name).entries)[index % this.report.perScript] ?? { label: "labels missing", instances: [] };
  }

  async show(page) {
    const first = page * IMAGES_PER_PAGE, shown = this.matches.slice(first, first + IMAGES_PER_PAGE), turn = ++this.turn;
    this.page = page;
    const entries = await Promise.all(shown.map((index) => this.entry(index)));
    if (turn !== this.turn) return; // a later filter has overtaken this one
    this.back.disabled = !page;
    this.next.disabled = first + IMAGES_PER_PAGE >= this.matches.length;
    this.status.textContent = shown.length ? `${number(first + 1)} to ${number(first + shown.length)} of ${number(this.matches.length)} images` : "No image matches";
    this.tiles.replaceChildren(...entries.map((entry) => element("button",
      { className: entry.faulty ? "tile faulty" : "tile", onclick: () => this.zoom(entry) },
      this.picture(entry, 300),
      [entry.label, entry.procedure, entry.split].filter(Boolean).join(" · "),
    )));
  }

  picture(entry, shownWidth) {
    if (!entry.picture || !entry.size) return element("div", { className: "picture absent" }, "No readable picture");
    const layers = Object.fromEntries([...document.querySelectorAll("#layers input")].map((box) => [box.name, box.checked]));
    const canvas = element("canvas");
    drawOverlays(canvas, entry, layers, this.report, entry.size[0] / shownWidth);
    const frame = element("div", { className: "picture" }, element("img", { src: (layers.depth && entry.depth) || entry.picture, alt: entry.label }), canvas);
    frame.style.aspectRatio = entry.size.join(" / ");
    return frame;
  }

  zoom(entry) {
    const dialog = document.getElementById("zoom");
    const faults = this.dataset.verdict.faults.filter((fault) => fault.where === entry.label);
    dialog.replaceChildren(
      this.picture(entry, 800),
      element("div", {},
        element("h3", {}, entry.label),
        element("ul", {}, faults.map((fault) => element("li", { className: "bad" }, `${fault.kind}: ${fault.detail}`))),
        table(entry.instances.map((instance) => [
          instance.class,
          `${Math.round(instance.box[2])} × ${Math.round(instance.box[3])} px`,
          instance.visible === null ? "" : `${Math.round(100 * instance.visible)}% visible`,
          instance.sliver ? "ignore region" : "",
        ])),
        element("button", { onclick: () => dialog.close() }, "Close"),
      ),
    );
    dialog.showModal();
  }
}
