"use strict";

const IMAGES_PER_PAGE = 30;
const [RIGHT, WRONG, LABEL] = [0, 1, 2];
const labelScripts = new Map();

function labelsLoaded(name, entries) {
  labelScripts.get(name).resolve(entries);
}

// A row is split, procedure and whether it has a fault, and then class and visible thousandths for each label. If the
// detector was run on it, a semicolon follows, and then class, score and outcome for each prediction and each label.
function readRow(text) {
  const [[split, procedure, faulty, ...labels], judged] = text.split(";").map((part) => (part ? part.split(",").map(Number) : []));
  return { split, procedure, faulty, labels, judged };
}

class Gallery {
  constructor(report, datasetNumber, onPage, onOpen) {
    Object.assign(this, { report, datasetNumber, onOpen, dataset: report.datasets[datasetNumber], page: 0, matches: [], turn: 0 });
    this.rows = this.dataset.rows.map(readRow);
    this.spellings = new Map(this.dataset.spellings);
    this.status = element("span", { className: "status", role: "status" });
    this.back = element("button", { onclick: () => onPage(this.page - 1) }, "Previous");
    this.next = element("button", { onclick: () => onPage(this.page + 1) }, "Next");
    [this.key, this.tiles] = [element("p", { className: "key" }), element("div", { className: "tiles" })];
    this.node = element("div", {}, element("p", { className: "pager" }, this.back, this.next, this.status), this.key, this.tiles);
  }

  words(column, rows = this.rows) {
    return [...new Set(rows.map((row) => row[column]))].map((index) => this.dataset.words[index]).filter(Boolean);
  }

  styleOf(name) {
    return this.report.styles.get(this.spellings.get(name));
  }

  isOfClass(name) {
    return !this.choices.className || this.spellings.get(name) === this.choices.className;
  }

  // A dataset that does not know how visible its objects are is shown whole, beside one that does.
  get range() {
    const ends = [this.choices.from, this.choices.to].sort((one, other) => one - other);
    return (ends[0] > 0 || ends[1] < 100) && this.dataset.present.includes("visible") ? ends : null;
  }

  isInRange(visible, range = this.range) {
    return !range || (visible !== null && visible >= range[0] / 100 - 1e-9 && visible <= range[1] / 100 + 1e-9);
  }

  filter(choices) {
    this.choices = choices;
    const { words, present } = this.dataset, { range } = this, wanted = words.map((word) => this.isOfClass(word));
    const procedure = this.words("procedure").length ? choices.procedure : ""; // photographs have none
    const split = this.words("split").length ? choices.split : "";
    const hasLabel = (row) => chunks(row.labels, 2).some(([word, visible]) => wanted[word] && this.isInRange(visible / 1000, range));
    const judged = (row) => chunks(row.judged ?? [], 3).filter(([word]) => wanted[word]);
    const hasPrediction = (row) => choices.predictions && judged(row).some(([, score, outcome]) => outcome !== LABEL && score >= choices.score);
    const hasError = (row) => judged(row).some(([, score, outcome]) => outcome === (score >= choices.score ? WRONG : LABEL));
    this.matches = [...this.rows.keys()].filter((index) => {
      const row = this.rows[index];
      return (!split || words[row.split] === split) && (!procedure || words[row.procedure] === procedure)
        && (!choices.faulty || row.faulty) && (!choices.errors || !present.includes("errors") || hasError(row))
        && (range ? hasLabel(row) : !choices.className || hasLabel(row) || hasPrediction(row));
    });
  }

  pageOf(index) {
    return Math.floor(this.matches.filter((other) => other < index).length / IMAGES_PER_PAGE);
  }

  async entry(index) {
    const name = `${this.datasetNumber}_${Math.floor(index / this.report.perScript)}`;
    if (!labelScripts.has(name)) {
      const script = Promise.withResolvers();
      labelScripts.set(name, script);
      document.head.append(element("script", { src: `labels/${name}.js`, onerror: () => script.resolve([]) }));
    }
    return (await labelScripts.get(name).promise)[index % this.report.perScript] ?? { label: "labels missing", instances: [] };
  }

  async show(page) {
    this.page = Math.max(Math.min(page, Math.ceil(this.matches.length / IMAGES_PER_PAGE) - 1), 0);
    const first = this.page * IMAGES_PER_PAGE, shown = this.matches.slice(first, first + IMAGES_PER_PAGE), turn = ++this.turn;
    const entries = await Promise.all(shown.map((index) => this.entry(index)));
    if (turn !== this.turn) return; // a later choice has overtaken this one
    const focused = document.activeElement;
    this.back.disabled = !this.page;
    this.next.disabled = first + IMAGES_PER_PAGE >= this.matches.length;
    if (focused.disabled) (focused === this.back ? this.next : this.back).focus();
    const count = shown.length ? `${number(first + 1)} to ${number(first + shown.length)} of ${number(this.matches.length)} images` : "No image matches";
    const lacking = this.lacking();
    this.status.textContent = count + (lacking.length ? `. This dataset has no ${lacking.join(" or ")}.` : "");
    const marks = entries.map((entry) => marksOf(entry, this));
    const styles = [...new Set(marks.flat().map((mark) => mark.style))].sort((one, other) => one.number - other.number);
    this.key.replaceChildren(...styles.map((style) => element("span", {}, chip(style, style.number), style.name)));
    this.shown = shown;
    this.tiles.replaceChildren(...entries.map((entry, place) => element("button",
      { className: entry.faulty ? "tile faulty" : "tile", onclick: () => this.onOpen(shown[place]) },
      pictureOf(entry, marks[place], this),
      element("span", { className: "title" }, [entry.label, entry.procedure, entry.split].filter(Boolean).join(" · ")),
    )));
  }

  // What the controls ask for because another dataset has it.
  lacking() {
    const { masks, poses, depth, from, to, errors } = this.choices;
    const asked = [["masks", masks, "masks"], ["poses", poses, "poses"], ["depth", depth, "depth"], ["visible", from > 0 || to < 100, "visible fractions"], ["errors", errors, "predictions"]];
    return asked.filter(([name, isAsked]) => isAsked && !this.dataset.present.includes(name)).map(([, , words]) => words);
  }

  focus(index) {
    this.tiles.children[this.shown.indexOf(index)]?.focus();
  }
}
