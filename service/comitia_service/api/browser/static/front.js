// The front page's steps in order: files, what was read, the consensus.

import { noneTicked, showColumns, summary, watchColumns } from "./columns.js";
import { byId, reveal } from "./dom.js";
import { files, watchFiles } from "./files.js";
import { curesOf, message } from "./messages.js";
import * as options from "./options.js";
import { hideResult, showResult } from "./result.js";
import { ask } from "./service.js";

const STAGES = {
  reading: "Reading the files",
  "finding cells": "Comparing the clusterings",
  fitting: "Finding the clusters, and how sure they are",
  scoring: "Scoring the clusterings",
  writing: "Writing the report",
};
const NONE_TICKED = { cause: "No column is ticked. Tick those that hold clusterings." };

const form = byId("form");
let reading = null;
let running = null;
let outdated = false;
let shown = {};

byId("address").textContent = new URL(".", location).href.slice(0, -1);
// A proxy that rewrites `Host` makes a remote browser look local, which only the browser can see.
if (form?.dataset.host === location.host) start();
else byId("connect").hidden = false;

function start() {
  form.hidden = false;
  watchFiles(filesChanged);
  watchColumns(read);
  byId("table").onchange = read;
  form.elements.key?.addEventListener("change", read);
  byId("parameters").oninput = options.constrain;
  byId("cancel").onclick = () => (stopRun(), byId("run").focus());
  form.addEventListener("invalid", (event) => reveal(event.target), true);
  form.onsubmit = (event) => (event.preventDefault(), run());
}

const request = () => ({ files, key: options.apiKey(), ...options.tableOptions() });

function filesChanged() {
  reading?.abort();
  reading = null;
  byId("reading").hidden = byId("asking").hidden = !files.length;
  form.classList.toggle("filled", files.length > 0);
  showReading({}, "");
  if (!files.length) options.reset();
  read();
}

/** Changes made during a read wait for its end, since giving it up would cost the service a worker. */
async function read() {
  stopRun();
  hideResult();
  outdated = true;
  if (reading || !files.length) return;
  const { signal } = (reading = new AbortController());
  byId("reading").ariaBusy = "true";
  byId("read").textContent = `${STAGES.reading}…`;
  let found = shown;
  while (outdated) {
    outdated = false;
    found = noneTicked() ? { ...found, problem: NONE_TICKED } : await ask("columns", request(), signal);
    if (signal.aborted) return;
    // A tick or a choice of ids lapses if other files, or another way to read them, lack its column.
    const { code, option } = found.problem ?? {};
    if (code === "unknown_column" && ["exclude", "id_column"].includes(option) && options.forget(option)) outdated = true;
  }
  reading = null;
  byId("reading").ariaBusy = "false";
  showReading(found, summary(found));
}

function showReading(found, sentence) {
  const { problem, warnings = [], headers = [] } = (shown = found);
  byId("read").textContent = sentence;
  options.offerIds(headers);
  showColumns(found);
  byId("refusal").replaceChildren(...(problem ? [message(problem, "refusal", cured)] : []));
  byId("notices").replaceChildren(...warnings.map((each) => message(each, "warning", cured)));
}

function cured(option) {
  if (options.isTableOption(option)) {
    byId("refusal").focus();
    return read();
  }
  options.constrain();
  byId("run").focus();
  form.requestSubmit();
}

async function run() {
  if (!files.length) return;
  if (!reading && byId("refusal").hasChildNodes()) return byId("refusal").focus();
  stopRun();
  hideResult();
  const { signal } = (running = new AbortController());
  showStage({ stage: "Sending the files" });
  const answer = await ask("consensus", { ...request(), ...options.parameters() }, signal, showStage);
  if (signal.aborted) return;
  stopRun();
  if (answer.problem) return byId("failure").append(message(answer.problem, "refusal", cured));
  // The report has every warning. These are the ones that a control of the last step can cure.
  const curable = answer.warnings.filter((each) => curesOf(each).some((cure) => !options.isTableOption(cure.option)));
  showResult(answer, curable.map((each) => message(each, "warning", cured)));
}

function stopRun() {
  running?.abort();
  running = null;
  byId("failure").replaceChildren();
  showStage({});
}

function showStage({ stage, done = 0 }) {
  byId("progress").hidden = byId("cancel").hidden = !stage;
  byId("progress").value = done;
  byId("stage").textContent = stage ? `${STAGES[stage] ?? stage}…` : "";
}
