"""The front page as a user drives it, and its requests as a browser makes them."""

import csv
import json


def table(objects=30, **columns):
    """A CSV of three groups in turn. Each keyword is a column, as a function of the row."""
    columns = columns or {"a": lambda n: n % 3, "b": lambda n: "xyz"[n % 3], "c": lambda n: n % 6}
    rows = [[f"p{n}", *(str(value(n)) for value in columns.values())] for n in range(objects)]
    return "".join(",".join(row) + "\n" for row in [["id", *columns], *rows]).encode()


def body(files, **options):
    listed = [{"name": name, "size": len(data)} for name, data in files.items()]
    return json.dumps({"files": listed, **options}).encode() + b"\n" + b"".join(files.values())


def send(http, route, content, **headers):
    origin = str(http.base_url).rstrip("/")
    return http.post(f"/page/{route}", content=content, headers={"Origin": origin} | headers)


def answer(response):
    """The stages that were told, the answer's JSON, and the bytes that follow it."""
    stages, rest = [], response.raise_for_status().content
    while True:
        line, _, rest = rest.partition(b"\n")
        if "stage" not in (said := json.loads(line)):
            return stages, said, rest
        stages.append(said["stage"])


class Front:
    """Whatever the page throws, or its policy blocks, is noted in `faults`."""

    def __init__(self, page, url):
        self.page, self.faults, self.requested = page, [], []
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", self._note_violation)
        page.on("request", lambda request: self.requested.append(request.url))
        page.goto(url)

    def _note_violation(self, said):
        if "Content Security Policy" in said.text:
            self.faults.append(said.text)

    def pick(self, files):
        with self.page.expect_response("**/page/columns"):
            self.page.set_input_files("#picker", [payload(*each) for each in files.items()])
        return self.settled()

    def settled(self):
        self.page.wait_for_selector("#reading[aria-busy=false]")
        return self

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()
        return self.settled()

    def text(self, selector):
        return self.page.inner_text(selector)

    def columns(self):
        """What each column was read as."""
        rows = "rows => rows.map(row => [row.querySelector('span:last-child'), row.cells[1]]"
        return dict(self.page.eval_on_selector_all("tbody tr", rows + ".map(c => c.textContent))"))

    def run(self):
        self.button("Find the consensus").click()
        return self.result()

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.get_by_role("link", name=name).click()
        return started.value.suggested_filename, started.value.path().read_text()

    def result(self):
        name, text = self.download("Download the table")
        assert name == "consensus.csv"
        return list(csv.DictReader(text.splitlines()))

    def report(self):
        return self.page.frame_locator("#report").locator("body")


def payload(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}
