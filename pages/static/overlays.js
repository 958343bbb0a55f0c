"use strict";

// COCO's compressed run lengths: 5 bits a character, and from the fourth on as differences to the last but one.
function runLengths(text) {
  const runs = [];
  for (let at = 0; at < text.length; ) {
    let value = 0, shift = 0, code;
    do {
      code = text.charCodeAt(at++) - 48;
      value |= (code & 0x1f) << shift;
      shift += 5;
    } while (code & 0x20);
    if (code & 0x10) value |= -1 << shift;
    runs.push(runs.length > 2 ? value + runs[runs.length - 2] : value);
  }
  return runs;
}

function fillMask(pen, text, height) {
  let position = 0;
  pen.beginPath();
  runLengths(text).forEach((run, index) => {
    for (let at = position; index % 2 && at < position + run; ) {
      const length = Math.min(position + run - at, height - (at % height));
      pen.rect(Math.floor(at / height), at % height, 1, length);
      at += length;
    }
    position += run;
  });
  pen.fill();
}

const FONT_SIZE = 12, CAPTION_HEIGHT = 15, CAPTION_PADDING = 4;
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: `${FONT_SIZE}px sans-serif` });

// A picture's labels and predictions as the controls choose them. Among predictions, labels are dashed.
function marksOf(entry, gallery) {
  const { choices } = gallery, predicted = choices.predictions && entry.predictions;
  const mark = (thing, more) => ({ ...thing, style: gallery.styleOf(thing.class), ...more });
  return [
    ...(predicted || []).filter((one) => one.score >= choices.score).map((one) =>
      mark(one, { boxed: true, named: true, note: one.score.toFixed(2) + (one.wrong ? " wrong" : ""), faint: !gallery.isOfClass(one.class) })),
    ...entry.instances.map((one) => {
      const missed = predicted && one.foundAt < choices.score, faint = !gallery.isOfClass(one.class) || !gallery.isInRange(one.visible);
      const line = one.sliver ? "dotted" : predicted && "dashed";
      return mark(one, { boxed: choices.boxes, named: !one.sliver && (missed || !predicted), note: missed ? "missed" : "", faint, line, mask: !predicted && one.mask });
    }),
  ];
}

// Each caption lies beside its box, on no part and no other caption. The rules are those of io/captions.py.
function placeCaptions(marks, scale, size, report) {
  const boxes = marks.map(({ box: [x, y, width, height] }) => [x * scale - 2, y * scale - 2, (x + width) * scale + 2, (y + height) * scale + 2]);
  const overlap = (one, other) => one[0] < other[2] && one[2] > other[0] && one[1] < other[3] && one[3] > other[1];
  const wanted = marks.map((mark, index) => [mark, boxes[index]]).filter(([mark]) => mark.boxed && mark.named && !mark.faint);
  const placed = (first) => {
    const taken = [], height = CAPTION_HEIGHT;
    return wanted.map(([mark, [left, top, right, bottom]]) => {
      const wordings = [`${mark.class} ${mark.note}`, `${mark.style.number} ${mark.note}`, `${mark.style.number}`];
      for (let wording = first; wording < wordings.length; wording++) {
        const text = wordings[wording].trim(), width = Math.ceil(ruler.measureText(text).width) + CAPTION_PADDING;
        const avoided = [...taken, ...boxes.filter((box) => (box[2] - box[0]) * (box[3] - box[1]) < report.coverable * width * height)];
        const place = [[left, top - height], [right - width, top - height], [left, bottom], [right - width, bottom], [right, top], [left - width, top], [left, top]]
          .map(([x, y]) => [Math.min(Math.max(x, 0), size[0] - width), Math.min(Math.max(y, 0), size[1] - height)])
          .map(([x, y]) => [x, y, x + width, y + height])
          .find((place) => place[0] >= 0 && place[1] >= 0 && !avoided.some((other) => overlap(place, other)));
        if (!place) continue;
        taken.push(place);
        return { mark, wording, text, place };
      }
    });
  };
  const named = placed(0), shortened = named.filter((caption) => caption?.wording !== 0).length;
  return (shortened > Math.max(report.mostShortened[0], report.mostShortened[1] * wanted.length) ? placed(2) : named).filter(Boolean);
}

function masksOf(marks, [width, height]) {
  const canvas = element("canvas", { width, height }), pen = canvas.getContext("2d");
  for (const mark of marks.filter((mark) => mark.mask)) {
    Object.assign(pen, { fillStyle: rgb(mark.style.colour), globalAlpha: mark.faint ? 0.15 : 0.4 });
    fillMask(pen, mark.mask, height);
  }
  return canvas;
}

function linesOf(mark, withPose, report) {
  const [x, y, width, height] = mark.box, title = shape("title", {}, `${mark.class} ${mark.note}`);
  const wire = (withPose ? (mark.wire ?? []) : []).map(([x1, y1, x2, y2], index) =>
    shape("line", { x1, y1, x2, y2, ...(index < 3 && { class: "axis", stroke: rgb(report.axisColours[index]) }) }));
  const box = mark.boxed ? [shape("rect", { x, y, width: Math.max(width, 0), height: Math.max(height, 0), class: mark.line || "" }, title)] : [];
  return shape("g", { stroke: rgb(mark.style.colour), class: mark.faint ? "faint" : "" }, ...wire.reverse(), ...box);
}

// Lines and captions keep their size however large the picture is shown, so more names fit as it grows.
function pictureOf(entry, marks, { choices, report }) {
  if (!entry.picture || !entry.size) return element("div", { className: "picture absent" }, "No readable picture");
  const captions = element("div", { className: "captions" });
  const frame = element("div", { className: "picture" },
    element("img", { src: (choices.depth && entry.depth) || entry.picture, alt: entry.label }),
    choices.masks && masksOf(marks, entry.size),
    shape("svg", { viewBox: `0 0 ${entry.size.join(" ")}` }, ...marks.map((mark) => linesOf(mark, choices.poses, report))),
    captions,
  );
  frame.style.setProperty("--aspect", entry.size[0] / entry.size[1]);
  const sizing = new ResizeObserver(([{ contentRect: { width, height } }]) => {
    if (!frame.isConnected) return sizing.disconnect();
    captions.replaceChildren(...placeCaptions(marks, width / entry.size[0], [width, height], report).map(({ mark, text, place }) => {
      const caption = chip(mark.style, text);
      const scaled = (pixels) => `${(100 * pixels) / width}cqw`; // on paper the picture has another size, unobserved
      const font = `${scaled(FONT_SIZE)}/${scaled(CAPTION_HEIGHT)} sans-serif`;
      Object.assign(caption.style, { left: scaled(place[0]), top: scaled(place[1]), width: scaled(place[2] - place[0]), font });
      return caption;
    }));
  });
  sizing.observe(frame);
  return frame;
}
