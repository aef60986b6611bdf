"""The program in a process of its own, where it leaves out what it does not need."""

from tests.calls import run_program


def test_a_table_is_read_without_the_libraries_that_it_does_not_need(service, tmp_path):
    (tmp_path / "in.csv").write_text("id,a,b\nu,x,1\nv,x,1\nw,y,2\nz,y,\n")
    table, imported = run_program(service, "consensus", tmp_path / "in.csv", "-k", "2")
    assert [line.split(",")[1] for line in table.splitlines()[1:]] == list("0011")
    assert "pyarrow.compute" in imported
    assert not imported & {"pandas.core", "pygments", "numba", "scipy", "comitia.studies"}
