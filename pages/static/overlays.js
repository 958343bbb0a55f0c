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

// `scale` is picture pixels for each pixel on screen, so that lines and names keep their size in a small tile.
function drawOverlays(canvas, entry, layers, report, scale) {
  [canvas.width, canvas.height] = entry.size;
  const pen = canvas.getContext("2d");
  const rgb = (colour) => `rgb(${colour})`;
  for (const instance of entry.instances) {
    const colour = rgb(report.colours.at((instance.id - 1) % report.colours.length));
    pen.fillStyle = colour;
    if (layers.masks && instance.mask) {
      pen.globalAlpha = 0.4;
      fillMask(pen, instance.mask, canvas.height);
      pen.globalAlpha = 1;
    }
    for (let index = layers.poses ? instance.wire.length - 1 : -1; index >= 0; index--) {
      const [x, y, toX, toY] = instance.wire[index];
      pen.strokeStyle = index < 3 ? rgb(report.axisColours[index]) : colour;
      pen.lineWidth = scale * (index < 3 ? 2.2 : 1);
      pen.beginPath();
      pen.moveTo(x, y);
      pen.lineTo(toX, toY);
      pen.stroke();
    }
    if (layers.boxes) {
      pen.strokeStyle = colour;
      pen.lineWidth = 1.3 * scale;
      pen.setLineDash(instance.sliver ? [3 * scale, 3 * scale] : []);
      pen.strokeRect(...instance.box);
      pen.setLineDash([]);
      if (!instance.sliver) {
        const place = [instance.box[0] + 2 * scale, Math.max(instance.box[1] - 3 * scale, 11 * scale)];
        Object.assign(pen, { font: `${11 * scale}px sans-serif`, strokeStyle: "black", lineWidth: 3 * scale, lineJoin: "round" });
        pen.strokeText(instance.class, ...place);
        pen.fillText(instance.class, ...place);
      }
    }
  }
}
