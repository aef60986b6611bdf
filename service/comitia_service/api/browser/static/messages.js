// A refusal or a warning, with each of its cures as a control. protocol/messages.py has the fields.

import { button, element, reveal } from "./dom.js";
import { fieldOf, set } from "./options.js";

const NAMED = 6;
const WRONG_KEY = { cause: "The service did not accept the request without a valid API key.", cures: [{ goal: "To go on", option: "key" }] };

/** The cures that this page has a control for. */
export function curesOf({ cures = [], option }) {
  const all = cures.length || !option ? cures : [{ goal: "To change it", option }];
  const offered = ({ option, value }) => value == null || !fieldOf(option).querySelector("select") || choiceOf(option, value);
  return all.filter((cure) => fieldOf(cure.option) && offered(cure));
}

/** `onCure` hears the name of an option once a cure has changed it. */
export function message(said, kind, onCure) {
  if (said.status === 401 && fieldOf("key")) said = WRONG_KEY;
  const cures = curesOf(said).map((cure) =>
    element("div", { className: "cure" }, element("span", {}, `${cure.goal}:`), ...controls(cure, onCure)),
  );
  return element("div", { className: `message ${kind}` }, ...paragraphs(said), ...cures);
}

function paragraphs({ cause, members = [] }) {
  const words = cause
    .replace("{members}", (whole) => (members.length ? listed(members) : whole))
    .replace(/`(\w+)(\[\d+\])?`/g, (whole, option) => (labelOf(option) ? `“${labelOf(option)}”` : whole));
  // The faults of a table come as one text, and are easier to take in one at a time.
  const [first, ...faults] = /^The table has .* faults\. /.test(words) ? words.split(/(?<=\.) (?=(?:Column|Rows?) |\d+ more )/) : [words];
  const items = faults.map((fault) => element("li", {}, fault));
  return [element("p", {}, first), ...(items.length ? [element("ul", {}, ...items)] : [])];
}

function controls({ option, value }, onCure) {
  const field = fieldOf(option);
  if (value != null) {
    return [button(action(option, value), () => (set(option, value), onCure(option)))];
  }
  if (!labelOf(option)) return [button("Choose the columns", () => reveal(field.querySelector("input")))];

  // Only the reader knows the value, so a copy of the option's control is put here.
  const copy = field.cloneNode(true);
  delete copy.dataset.option;
  const [originals, copies] = [field, copy].map((each) => [...each.querySelectorAll("input, select, textarea")]);
  copies.forEach((each, position) => {
    each.value = originals[position].value;
    ["id", "name", "required"].forEach((attribute) => each.removeAttribute(attribute));
  });
  const apply = button("Apply", () => {
    originals.forEach((each, position) => (each.value = copies[position].value));
    onCure(option);
  });
  copy.onkeydown = (event) => {
    if (event.key !== "Enter" || event.target.tagName !== "INPUT") return;
    event.preventDefault();
    apply.click();
  };
  return [copy, apply];
}

function action(option, value) {
  if (option === "exclude") return `Leave out ${listed(value)}`;
  if (option === "missing") return `Read ${listed(value)} as no label`;
  if (option === "keep") return `Keep ${listed(value)}`;
  return `${labelOf(option)}: ${choiceOf(option, value)?.text ?? listed([value].flat())}`;
}

const choiceOf = (option, value) =>
  [...fieldOf(option).querySelectorAll("option")].find((each) => each.value === JSON.stringify(value));

const labelOf = (option) => fieldOf(option)?.querySelector(":scope > span")?.textContent;

function listed(names) {
  const more = names.length > NAMED ? ` and ${names.length - NAMED} more` : "";
  return names.slice(0, NAMED).join(", ") + more;
}
