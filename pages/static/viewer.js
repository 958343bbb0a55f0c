"use strict";

const MOST_ZOOM = 16;

// One picture, as large as the window allows. The overlays' switches move in while it is open.
class Viewer {
  constructor(onStep, onClose) {
    this.dialog = document.getElementById("zoom");
    Object.assign(this, { onStep, zoom: 1, turn: 0, layers: document.getElementById("layers") });
    [this.bar, this.stage, this.side] = this.dialog.children;
    const actions = { previous: () => this.step(-1), next: () => this.step(1), smaller: () => this.magnify(1 / 2), larger: () => this.magnify(2), close: onClose };
    for (const [name, action] of Object.entries(actions)) this.button(name).onclick = action;
    const keys = { ArrowLeft: actions.previous, ArrowRight: actions.next, "-": actions.smaller, "+": actions.larger, "=": actions.larger, Escape: onClose };
    document.addEventListener("keydown", (event) => {
      const isOwn = event.key !== "Escape" && (event.target.type === "number" || (event.key.startsWith("Arrow") && event.shiftKey));
      if (!this.dialog.open || !keys[event.key] || isOwn || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      keys[event.key]();
    });
    this.stage.onkeydown = (event) => event.shiftKey && this.stage.scrollBy({ ArrowLeft: -80, ArrowRight: 80 }[event.key] ?? 0, 0);
    this.dialog.oncancel = (event) => (event.preventDefault(), onClose());
  }

  button(name) {
    return document.getElementById(`viewer-${name}`);
  }

  neighbour(direction) {
    const { matches } = this.gallery;
    return direction > 0 ? matches.find((index) => index > this.index) : matches.findLast((index) => index < this.index);
  }

  step(direction) {
    const index = this.neighbour(direction);
    if (index !== undefined) this.onStep(this.gallery, index);
  }

  // About the middle of what is in view.
  magnify(factor) {
    const { stage } = this, zoom = Math.min(Math.max(this.zoom * factor, 1), MOST_ZOOM);
    const middle = [(stage.scrollLeft + stage.clientWidth / 2) / stage.scrollWidth, (stage.scrollTop + stage.clientHeight / 2) / stage.scrollHeight];
    stage.style.setProperty("--zoom", (this.zoom = zoom));
    stage.scrollTo(middle[0] * stage.scrollWidth - stage.clientWidth / 2, middle[1] * stage.scrollHeight - stage.clientHeight / 2);
    this.enable({ smaller: zoom > 1, larger: zoom < MOST_ZOOM });
  }

  enable(buttons) {
    for (const [name, isEnabled] of Object.entries(buttons)) {
      if (!isEnabled && document.activeElement === this.button(name)) this.stage.focus();
      this.button(name).disabled = !isEnabled;
    }
  }

  async show(gallery, index) {
    const isAnother = gallery !== this.gallery || index !== this.index, turn = ++this.turn;
    Object.assign(this, { gallery, index });
    const entry = await gallery.entry(index), marks = marksOf(entry, gallery);
    if (turn !== this.turn) return;
    const place = gallery.matches.indexOf(index), picture = pictureOf(entry, marks, gallery);
    this.bar.querySelector("h2").textContent = entry.label + (place < 0 ? "" : `, ${number(place + 1)} of ${number(gallery.matches.length)}`);
    this.stage.replaceChildren(picture);
    const faults = gallery.dataset.faults.filter((fault) => fault.where === entry.label);
    this.side.replaceChildren(
      element("ul", { className: "bad" }, faults.map((fault) => element("li", {}, `${fault.kind}: ${fault.detail}`))),
      marks.length ? element("table", {}, marks.map((mark, row) => this.row(mark, picture.querySelectorAll("g")[row]))) : "Nothing is marked.",
    );
    if (!this.dialog.open) {
      this.bar.append(this.layers);
      this.dialog.showModal();
    }
    this.enable({ previous: this.neighbour(-1) !== undefined, next: this.neighbour(1) !== undefined });
    if (isAnother) {
      this.magnify(0);
      this.side.scrollTop = 0;
    }
  }

  row(mark, lines) {
    const facts = [
      "score" in mark ? `predicted, ${mark.note}` : mark.note,
      `${Math.round(mark.box[2])} × ${Math.round(mark.box[3])} px`,
      Number.isFinite(mark.visible) && `${Math.round(100 * mark.visible)}% visible`,
      mark.sliver && "ignore region",
    ];
    const point = (isOn) => () => lines?.classList.toggle("pointed", isOn);
    const cells = [chip(mark.style, mark.style.number), [mark.class, element("small", {}, facts.filter(Boolean).join(" · "))]];
    const events = { onpointerenter: point(true), onpointerleave: point(false), onfocus: point(true), onblur: point(false) };
    return Object.assign(tableRow(cells), { tabIndex: 0, className: mark.faint ? "faint" : "", ...events });
  }

  close() {
    this.turn++;
    this.gallery = null;
    this.dialog.close();
    document.getElementById("controls").append(this.layers);
  }
}
