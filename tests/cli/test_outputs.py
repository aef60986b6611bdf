"""No output harms a file that exists, or costs the other outputs."""

import os
import resource
import stat
import subprocess
import sys

import pyarrow as pa
import pytest

from comitia.tables.output import write
from comitia.tables.output.whole_file import whole_file
from tests.servers import environment


@pytest.fixture
def run(tmp_path):
    rows = [f"object{number},{number % 2},{number % 2},{number % 2}" for number in range(40)]
    (tmp_path / "in.csv").write_text("\n".join(["id,a,b,c", *rows]))

    def command(*words, most_bytes=resource.RLIM_INFINITY):
        return subprocess.run(
            [sys.executable, "-m", "comitia", "consensus", "in.csv", *words],
            cwd=tmp_path,
            env=environment(),
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
        )

    return command


def test_a_write_that_runs_out_of_room_keeps_the_old_file_and_the_other_outputs(run, tmp_path):
    # This run also compiles the kernels, whose cache could not be written under the limit below.
    assert "</html>" in run("-o", "out.csv", "--report", "-").stdout
    (tmp_path / "out.csv").write_text("old")
    (tmp_path / "report.html").write_text("old")
    done = run("-o", "out.csv", "--report", "report.html", most_bytes=5_000)
    assert (done.returncode, "Error: report.html" in done.stderr) == (1, True)
    assert (tmp_path / "report.html").read_text() == "old"
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 41

    done = run("-o", "out.csv", "--report", "-", most_bytes=100)
    assert (done.returncode, "</html>" in done.stdout) == (1, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv", "report.html"]


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz"])
def test_an_interrupt_leaves_the_old_file(name, tmp_path, monkeypatch):
    def interrupted(_table, file, _separator):
        file.write(b"half")
        raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    monkeypatch.setattr(write, "_write_csv", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write.save_table(pa.table({"a": [1]}), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-o", "link.csv"], "would overwrite"),
        (["-o", "/proc/out.csv"], "Cannot write /proc/out.csv"),
        (["--report", "-"], "Standard output is taken"),
    ],
)
def test_a_bad_destination_is_refused_before_the_table_is_read(run, tmp_path, words, cause):
    os.link(tmp_path / "in.csv", tmp_path / "link.csv")
    done = run(*words)
    assert (done.returncode, cause in done.stderr, "Read" in done.stderr) == (2, True, False)


def test_a_link_and_the_permissions_of_its_target_stay(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o640)
    link.symlink_to(target)
    with whole_file(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), target.read_text()) == (True, "new")
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with subprocess.Popen(["cat", pipe], stdout=subprocess.PIPE) as reader:
        write.save_table(pa.table({"a": [1]}), pipe)
        assert reader.stdout.read() == b"a\n1\n"
    assert pipe.is_fifo()
