// The report in its frame, and the two downloads. Both come from this tab's memory.

import { byId } from "./dom.js";

export function showResult({ report, rest }, advice) {
  offer("save-table", new Blob([rest], { type: "text/csv" }));
  offer("save-report", new Blob([report], { type: "text/html" }));
  byId("advice").replaceChildren(...advice);
  byId("result").hidden = false;

  // The frame's sandbox and policy let no script run in it, and let it load nothing.
  const frame = byId("report");
  const root = frame.contentDocument.documentElement;
  root.innerHTML = report;
  const fit = () => (frame.style.height = `${Math.ceil(root.getBoundingClientRect().height)}px`);
  fit();
  new ResizeObserver(fit).observe(root.ownerDocument.body);
  // A file that is dropped on the report is meant for the page.
  root.ondragover = document.ondragover;
  root.ondrop = document.ondrop;

  byId("result").focus({ preventScroll: true });
  byId("result").scrollIntoView();
}

export function hideResult() {
  byId("result").hidden = true;
  byId("report").contentDocument?.body?.replaceChildren();
  for (const id of ["save-table", "save-report"]) URL.revokeObjectURL(byId(id).href);
}

function offer(id, blob) {
  byId(id).href = URL.createObjectURL(blob);
}
