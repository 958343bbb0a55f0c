"use strict";

// The controls and the page's address say the same, so Back, reloading and a copied link all show what they should.
class Controls {
  constructor() {
    this.fields = [...document.getElementById("controls").elements].filter((field) => field.name && !field.disabled);
  }

  // The first option of a list is All, unless `usual` is given.
  offer(name, words, usual) {
    const list = this.fields.find((field) => field.name === name);
    list.append(...[...new Set(words)].map((word) => element("option", { value: word, defaultSelected: word === usual }, word)));
  }

  static text(field) {
    return field.type === "checkbox" ? String(+field.checked) : field.value;
  }

  static usualText(field) {
    if (field.options) return [...field.options].find((option) => option.defaultSelected)?.value ?? "";
    return field.type === "checkbox" ? String(+field.defaultChecked) : field.defaultValue;
  }

  set(address) {
    for (const field of this.fields) {
      const text = address.get(field.name) ?? Controls.usualText(field);
      if (field.type === "checkbox") field.checked = text === "1";
      else field.value = text;
      if (field.selectedIndex < 0) field.selectedIndex = 0;
    }
  }

  asAddress() {
    const changed = this.fields.filter((field) => Controls.text(field) !== Controls.usualText(field));
    return new URLSearchParams(changed.map((field) => [field.name, Controls.text(field)]));
  }

  choices() {
    const value = (field) => ({ checkbox: field.checked, number: Number(field.value || field.defaultValue) })[field.type] ?? field.value;
    return { from: 0, to: 100, ...Object.fromEntries(this.fields.map((field) => [field.name, value(field)])) };
  }
}
