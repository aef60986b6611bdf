// Text reaches the page only through `element` and `textContent`, so a name is never read as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (text, onclick, properties) =>
  element("button", { type: "button", onclick, ...properties }, text);

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Open whatever folds the control away, and put the cursor in it. */
export function reveal(control) {
  control.closest("details")?.setAttribute("open", "");
  control.focus();
}
