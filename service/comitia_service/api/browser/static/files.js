// The chosen files. They stay with the browser, which reads them only to send them.

import { button, byId, element } from "./dom.js";

const EXAMPLE = "wine-clusterings.csv";

/** Each is `{name, file}`, where the name includes any folders that were dropped with it. */
export let files = [];
let changed;

export function watchFiles(onChange) {
  changed = onChange;
  const picker = byId("picker");
  byId("choose").onclick = () => picker.click();
  picker.onchange = async () => {
    await add([...picker.files].map(named));
    picker.value = "";
  };
  byId("example").onclick = async () => {
    const response = await fetch(`static/${EXAMPLE}`);
    replace([named(new File([await response.blob()], EXAMPLE))]);
  };
  byId("restart").onclick = () => remove(files);

  // The whole page takes a drop: after a near miss, the browser would open the file in its place.
  const highlight = (on) => byId("drop").classList.toggle("over", on);
  document.ondragover = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    highlight(true);
  };
  document.ondragleave = () => highlight(false);
  document.ondrop = async (event) => {
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    if (!items.length) return;
    event.preventDefault();
    highlight(false);
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? within(entry) : named(item.getAsFile());
    });
    await add((await Promise.all(found)).flat());
  };
}

const named = (file) => ({ name: file.name, file });

/** The files of a folder and of its folders, in the order of their names, less the hidden ones. */
async function within(entry) {
  if (entry.isFile) return [{ name: entry.fullPath.slice(1), file: await new Promise(entry.file.bind(entry)) }];
  const reader = entry.createReader();
  const entries = [];
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length; ) entries.push(...some);
  const visible = entries.filter(({ name }) => !name.startsWith("."));
  visible.sort((one, other) => (one.name < other.name ? -1 : 1));
  return (await Promise.all(visible.map(within))).flat();
}

async function add(added) {
  // A file that was mended on disk can no longer be read as it was, and gives way to its new state.
  const readable = ({ file }) => file.slice(0, 1).arrayBuffer().then(() => true, () => false);
  const unchanged = await Promise.all(files.map(readable));
  const kept = files.filter((_, position) => unchanged[position]);
  for (const { name, file } of added) {
    // Some programs give every clustering the same file name, and a picker does not tell the folder.
    let free = name;
    for (let copy = 2; kept.some((each) => each.name === free); copy++) {
      free = name.replace(/(\.\w+)?$/, ` (${copy})$1`);
    }
    kept.push({ name: free, file });
  }
  replace(kept);
}

function remove(unwanted) {
  replace(files.filter((each) => !unwanted.includes(each)));
  byId("choose").focus();
}

function replace(chosen) {
  files = chosen;
  byId("files").replaceChildren(...files.map(listed));
  byId("restart").hidden = !files.length;
  changed();
}

function listed(each) {
  const cross = button("×", () => remove([each]), { ariaLabel: `Remove ${each.name}` });
  return element("li", {}, element("span", {}, each.name), element("small", {}, size(each.file)), cross);
}

function size(file) {
  const [unit, bytes] = file.size < 1e6 ? ["kB", 1e3] : ["MB", 1e6];
  return `${(file.size / bytes).toLocaleString("en", { maximumFractionDigits: 1 })} ${unit}`;
}
