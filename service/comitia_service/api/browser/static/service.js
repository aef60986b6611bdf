// The page's requests. workers/dropped.py reads the body, and progress.py writes the answer.

const NEWLINE = 10;
const LOST = {
  cause:
    "The files could not be sent, or the answer was cut short. If a file has changed since you " +
    "added it, add it again. Otherwise, check that the service is still running.",
};

/** The answer's JSON, with the bytes that follow it as `rest`; or `{problem}`. */
export async function ask(route, { files, key, ...options }, signal, onStage = () => {}) {
  const manifest = { files: files.map(({ name, file }) => ({ name, size: file.size })), ...options };
  const body = new Blob([JSON.stringify(manifest), "\n", ...files.map(({ file }) => file)]);
  try {
    const headers = key ? { Authorization: `Bearer ${key}` } : {};
    const response = await fetch(`page/${route}`, { method: "POST", body, headers, signal });
    return response.ok ? await follow(response.body.getReader(), onStage) : { problem: await response.json() };
  } catch {
    return { problem: LOST };
  }
}

async function follow(reader, onStage) {
  let answer;
  let pieces = [];
  for (let { value } = await reader.read(); value; { value } = await reader.read()) {
    for (let end; !answer && (end = value.indexOf(NEWLINE)) >= 0; value = value.subarray(end + 1)) {
      const line = JSON.parse(await new Blob([...pieces, value.subarray(0, end)]).text());
      pieces = [];
      if (line.stage) onStage(line);
      else answer = line;
    }
    pieces.push(value);
  }
  return Object.assign(answer, { rest: new Blob(pieces) });
}
