"use strict";

// Every name from a dataset reaches the page through here, as a text node and never as markup.
function element(tag, { style, ...properties } = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  Object.assign(node.style, style);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const tableRow = (cells) => element("tr", {}, cells.map((cell) => element("td", {}, cell)));
const number = (value) => value.toLocaleString("en");
const sum = (values) => values.reduce((total, value) => total + value, 0);
const rgb = (colour) => `rgb(${colour})`;
const chip = (style, text) => element("span", { className: "chip", style: { background: rgb(style.colour), color: style.ink } }, text);
const chunks = (values, size) => Array.from({ length: values.length / size }, (_, index) => values.slice(size * index, size * (index + 1)));
