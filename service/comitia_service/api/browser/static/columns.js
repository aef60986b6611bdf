// The table of columns: what each was read as, and whether it is used. tables/survey.py has the fields.

import { byId, count, element } from "./dom.js";
import { excluded } from "./options.js";

const COLOURS = 6;
const VALUES = 5;

const body = () => byId("columns").querySelector("tbody");
const boxes = () => [...body().querySelectorAll("input")];

export function watchColumns(onChange) {
  // Options go by name, so columns that share one are ticked together.
  const use = (wanted) => {
    for (const box of boxes()) {
      box.checked = wanted(box);
      excluded[box.checked ? "delete" : "add"](box.value);
    }
    onChange();
  };
  const isShown = (box) => !box.closest("tr").hidden;
  body().onchange = ({ target }) => use((box) => (box.value === target.value ? target : box).checked);
  byId("only").onclick = () => (excluded.clear(), use(isShown));
  byId("none").onclick = () => use((box) => box.checked && !isShown(box));
  byId("filter").oninput = filter;
  byId("filter").onkeydown = (event) => void (event.key === "Enter" && event.preventDefault());
}

export function showColumns({ columns = [], objects, problem }) {
  const focused = boxes().find((box) => box === document.activeElement);
  body().replaceChildren(...columns.map((column) => row(column, objects, problem)));
  boxes().find((box) => box.value === focused?.value)?.focus();
  byId("columns").hidden = !columns.length;
  filter();
}

export const noneTicked = () => boxes().length > 0 && !boxes().some((box) => box.checked);

/** One sentence on the whole table. */
export function summary({ columns = [], objects, matched, problem }) {
  if (problem) return "";
  const members = columns.filter(({ role }) => role === "member").length;
  const ids = columns.find(({ role }) => role === "ids");
  const whole = `Read ${count(objects, "object")} and ${count(members, "clustering")}`;
  if (matched != null) return `${whole}, joined by id. ${matched.toLocaleString("en")} of the objects are in every file.`;
  if (!ids) return `${whole}. There are no ids, so the result numbers the rows from 0.`;
  return `${whole}, with ids in ${ids.name ? `the column “${ids.name}”` : "the first column"}.`;
}

function filter() {
  const text = byId("filter").value.trim().toLowerCase();
  for (const each of body().rows) each.hidden = !each.cells[0].textContent.toLowerCase().includes(text);
  byId("only").textContent = text ? "Use only these" : "Use all";
  byId("none").textContent = text ? "Leave these out" : "Use none";
}

function row(column, objects, problem) {
  const { name, role, values, shares, distinct } = column;
  const box = element("input", { type: "checkbox", value: name, checked: !excluded.has(name) });
  // Ids and row numbers are never members, so they have no box.
  const optional = role === "member" || (role === "unused" && (excluded.has(name) || objects == null));
  const mark = optional ? box : element("span", { className: "id", ariaHidden: "true" }, role === "ids" ? "#" : "");
  const shown = values.slice(0, VALUES).map((value) => value || "(blank)");
  const bar = element("div", { className: "shares" }, ...shares.map(segment));
  const atFault = [problem?.column, ...(problem?.cures ?? []).flatMap((cure) => (cure.option === "exclude" ? cure.value : []))].includes(name);
  return element(
    "tr",
    { className: atFault ? "fault" : role },
    element("th", { scope: "row" }, element("label", {}, mark, element("span", {}, name || "(no name)"))),
    element("td", {}, atFault ? "In doubt" : meaning(column, objects)),
    element("td", {}, role === "ids" ? "" : bar, element("small", {}, shown.join(" · ") + (distinct > VALUES ? " …" : ""))),
  );
}

function meaning({ name, role, distinct, clusters, labelled }, objects) {
  if (role === "ids") return "Ids";
  if (excluded.has(name)) return "Left out";
  if (clusters == null) return role === "member" || objects == null ? count(distinct, "value") : "Not used";
  const gaps = objects - labelled;
  return count(clusters, "cluster") + (gaps ? `, ${gaps.toLocaleString("en")} unlabelled` : "");
}

function segment(share, position) {
  const made = element("i", { className: `c${position % COLOURS}` });
  made.style.width = `${100 * share}%`;
  return made;
}
