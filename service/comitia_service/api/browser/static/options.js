// The form's controls as the service's options, and back. The service judges their values.

import { byId } from "./dom.js";

const LONGEST_SWEEP = 50;

/** The columns that are not ticked. */
export const excluded = new Set();

const control = (name) => byId("form").elements.namedItem(name);

/** The part of the form that sets an option, if it has one. */
export const fieldOf = (option) => byId("form").querySelector(`[data-option~="${option}"]`);

export const isTableOption = (option) => byId("reading").contains(fieldOf(option)) || option === "key";

export const apiKey = () => control("key")?.value.trim();

export const tableOptions = () => ({ ...given(byId("table")), exclude: [...excluded] });

export function parameters() {
  const from = byId("sweep-from").valueAsNumber || 2;
  const to = byId("sweep-to").valueAsNumber || 0;
  const sweep = Array.from({ length: to - from + 1 }, (_, step) => from + step);
  return { ...given(byId("parameters")), sweep };
}

/** Let the browser's own checks stop what the service would refuse as contradictory. */
export function constrain() {
  const [least, most, from, to] = [control("k_min"), control("k_max"), byId("sweep-from"), byId("sweep-to")];
  least.disabled = most.disabled = control("k").value !== "";
  most.min = least.value || 1;
  to.min = from.value || 2;
  to.max = Math.min(Number(to.min) + LONGEST_SWEEP - 1, from.max);
  to.required = from.value !== "";
}

/** A list gains the values, and any other option takes the value. */
export function set(option, value) {
  const target = control(option);
  if (option === "exclude") value.forEach((name) => excluded.add(name));
  else if (target.type === "textarea") target.value = [...new Set([...read(target), ...value])].join("\n");
  else target.value = target.type === "select-one" ? JSON.stringify(value) : value;
}

/** Unset an option, and say whether it had been set. */
export function forget(option) {
  const had = tableOptions()[option];
  if (option === "exclude") excluded.clear();
  else control(option).value = "";
  return JSON.stringify(had) !== JSON.stringify(tableOptions()[option]);
}

export function reset() {
  for (const each of [...byId("table").elements, ...byId("parameters").elements, byId("filter")]) each.value = "";
  excluded.clear();
  constrain();
}

export function offerIds(names) {
  const select = control("id_column");
  const chosen = select.value;
  select.length = 1;
  select.append(...names.map((name) => new Option(name || "The first, unnamed", JSON.stringify(name))));
  select.value = chosen;
  select.selectedIndex = Math.max(select.selectedIndex, 0);
}

function given(fieldset) {
  const filled = [...fieldset.elements].filter((each) => each.name && each.value.trim() && !each.disabled);
  return Object.fromEntries(filled.map((each) => [each.name, read(each)]));
}

function read({ type, value }) {
  if (type === "textarea") return value.split("\n").filter((line) => line.trim());
  if (type === "number") return Number(value);
  return type === "select-one" ? JSON.parse(value) : value;
}
