import codecs
import json
import subprocess
import sys

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from figbench.cli.app import app
from figbench.errors import BadInput
from figbench.report import file
from figbench.report.outline import outline_of
from tests.support.reports import as_json, report, result, save

WHOLE = file.encode(report())
COMMANDS = {
    "table": ["table"],
    "compare": ["compare", "good.json"],
    "plot": ["plot", "--out", "a.svg"],
    "site": ["site"],
    "export": ["export", "--format", "junit"],
    "anonymize": ["anonymize", "--out", "clean"],
    "validate": ["validate"],
}


@pytest.mark.parametrize("reader", [file.read, file.read_outline])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (WHOLE[:900], "is truncated"),
        (b" \n", "is empty"),
        (b"name,time\n", "is not JSON"),
        (b"[" * 100_000, "is not JSON"),
        (b'{"benchmarks": []}', "is not a figbench report"),
        (b"[1]", "is not a figbench report"),
        (b'{"results": {}, "schema": 2}', "has schema 2, which is newer"),
        (WHOLE.decode().encode("utf-16"), "save it as UTF-8"),
        (WHOLE.replace(b'"mode": "tuned"', b'"mode": 1'), r"\$\.results\[0\]\.mode"),
        (WHOLE.replace(b"  0.01002,", b"  -1,"), r"repeats\[1\]\.step_seconds"),
        (WHOLE.replace(b"  0.01002,", b"  NaN,"), "is not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, reader, content, cause):
    (path := tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(BadInput, match=rf"bad\.json .*{cause}"):
        reader(path)


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_every_command_refuses_a_folder_with_a_bad_file(cli, tmp_path, command):
    save(tmp_path / "good.json", report())
    save(tmp_path / "all/a.json", report())
    (tmp_path / "all/b.json").write_bytes(WHOLE[:900])
    assert "b.json is truncated" in cli(*command, "all", status=2) + cli.err
    assert "No such file" in cli(*command, "absent.json", status=2) + cli.err
    (tmp_path / "empty").mkdir()
    cli(*command, "empty", status=2)


def test_a_file_saved_on_windows_or_with_sorted_keys_is_the_same(tmp_path):
    text = json.dumps(as_json(report()), sort_keys=True, indent=4).replace("\n", "\r\n")
    (path := tmp_path / "a.json").write_bytes(codecs.BOM_UTF8 + text.encode())
    assert file.read(path) == report()
    assert file.read_outline(path) == outline_of(report())


def test_a_huge_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "huge.json").open("wb") as huge:
        huge.truncate(file.MAX_FILE_BYTES + 1)
    with pytest.raises(BadInput, match="at most 256 MiB"):
        file.read(path)


@pytest.mark.parametrize("part", ["host", "device"])
def test_more_memory_than_a_float_holds_is_refused(tmp_path, part):
    document = as_json(report())
    document[part]["memory_bytes"] = 10**400
    (path := tmp_path / "a.json").write_text(json.dumps(document))
    with pytest.raises(BadInput, match=rf"{part}\.memory_bytes"):
        file.read_outline(path)


def test_folders_are_searched_through_links_but_not_hidden_files(tmp_path):
    for name in (
        "top/a.JSON",
        "top/deep/b.json",
        "top/._a.json",
        "top/.git/c.json",
        "other/d.json",
    ):
        save(tmp_path / name, report())
    (tmp_path / "top/link").symlink_to(tmp_path / "other")
    (tmp_path / "top/deep/loop").symlink_to(tmp_path / "top")
    assert [path.name for path in file.find([tmp_path / "top"])] == ["a.JSON", "b.json", "d.json"]


def test_reading_reports_imports_no_framework(tmp_path):
    save(tmp_path / "good.json", report())
    script = f"""
import sys
from figbench.cli.app import app
for command in {[*COMMANDS.values()]}:
    assert not app([*command, "good.json"], standalone_mode=False)
assert not {{"jax", "keras", "tensorflow", "torch"}} & {{*sys.modules}}
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from leaves(value[key], (*path, key))
    yield path


def test_no_value_in_any_field_crashes_a_reader(cli, tmp_path):
    sound = report(result(noise=(1, 1.1)), result(backend="torch", status="oom"))
    save(tmp_path / "good.json", sound)
    commands = [["table"], ["table", "--metric", "energy"], ["compare", "good.json"], ["validate"]]
    commands += [["export", "--format", name] for name in ("prometheus", "pytest-benchmark", "csv")]
    paths = [path for path in leaves(as_json(sound)) if path and path[0] != "workloads"]

    @settings(max_examples=150)
    @given(
        st.sampled_from(paths), st.sampled_from([0, -1, 1e308, 5e-324, 10**30, "", None, [], {}])
    )
    def damage(path, value):
        document = parent = as_json(sound)
        for key in path[:-1]:
            parent = parent[key]
        parent[path[-1]] = value
        (tmp_path / "bad.json").write_bytes(msgspec.json.encode(document))
        for command in commands:
            try:
                assert app([*command, "bad.json"], standalone_mode=False) in (None, 0, 1, 2, 3, 5)
            except BadInput as error:
                refusals.append(str(error))

    refusals = []
    damage()
    assert 0 < len(refusals) < 150 * len(commands)
