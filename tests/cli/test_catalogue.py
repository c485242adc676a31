import re
from pathlib import Path

from figbench.spec.load import BUILT_IN, load

DOCS = Path(__file__).parents[2] / "docs"


def test_list_names_workloads_and_the_state_of_each_backend(figbench):
    out, _ = figbench("list")
    assert all(name in out for name in BUILT_IN)
    assert re.search("numpy +installed", out)
    assert re.search("absent .* figbench setup absent", out)


def test_show_cuts_no_figure_on_a_narrow_terminal(figbench):
    out, _ = figbench("show", "figtab1", COLUMNS="40")
    assert re.search(r"4 +dense +units 512 +512 +69,337,600 +13,313", out)
    assert all(fact in out for fact in ("70,018,058", "13.8 GFLOP", "1,961 MB"))


def test_show_prints_a_file_to_copy(figbench):
    path = figbench.folder / "copy.toml"
    path.write_text(figbench("show", "catsdogs1", "--toml")[0])
    assert load(str(path)) == load("catsdogs1")


def test_the_documented_workload_loads(tmp_path):
    example = re.search(r"```toml\n(.*?)```", (DOCS / "workloads.md").read_text(), re.DOTALL)[1]
    (tmp_path / "example.toml").write_text(example)
    assert load(str(tmp_path / "example.toml")).classes == 10


def test_the_published_schema_is_current(figbench):
    assert figbench("schema")[0] == (DOCS / "report.schema.json").read_text()


def test_help_imports_nothing_heavy(figbench):
    out, imports = figbench("--help", PYTHONPROFILEIMPORTTIME="1")
    assert "trace" in out
    assert "typer" in imports
    assert not re.search(r"\| +(numpy|scipy|h5py)\n", imports)
