import csv
import json
import subprocess
import sys

import pytest
from junitparser import Error, Failure, JUnitXml
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from figbench.report.words import printable
from tests.support.reports import HOSTILE, WIDE, hostile, report, result

MIXED = report(
    result(0.01, noise=WIDE),
    result(0.02, backend="torch", noise=[1]),
    result(backend="keras", status="oom"),
    result(backend="keras-jax", status="wrong_result"),
)
# The same label three times over: on another card, and under other software.
ALIKE = (report(), report(number=1), report(result(libraries={"jax": "0.11"}), day=2))


def test_pytest_benchmark_compares_two_exports(cli, tmp_path):
    cli("export", MIXED, "--format", "pytest-benchmark", "--out", "before.json")
    assert "Left out cifar1 batch 32 keras tuned fp32 on H100: oom: it broke" in cli.err
    cli("export", report(result(0.03)), "--format", "pytest-benchmark", "--out", "after.json")
    command = [sys.executable, "-m", "pytest_benchmark", "compare", "before.json", "after.json"]
    done = subprocess.run([*command, "--csv", "both.csv"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("Failed")) == (0, 0), done.stderr
    assert "3 tests" in done.stdout
    rows = [*csv.DictReader((tmp_path / "both.csv").read_text().splitlines())]
    assert sorted((float(row["median"]), row["rounds"]) for row in rows) == [
        (0.01, "3"),
        (0.02, "1"),
        (0.03, "5"),
    ]


def test_github_action_benchmark(cli):
    jax, torch = json.loads(cli("export", MIXED, "--format", "github-action-benchmark"))
    assert jax == {
        "name": "cifar1 batch 32 jax tuned fp32 on H100",
        "unit": "milliseconds a step",
        "value": 10,
        "range": "7.77\N{EN DASH}12.8",
        "extra": "n=3, noisy, generated pictures",
    }
    assert "range" not in torch
    options = ("--format", "github-action-benchmark", "--metric", "memory")
    assert [each["value"] for each in json.loads(cli("export", MIXED, *options))] == [100, 100]


def junit(cli, *reports):
    return JUnitXml.fromstring(cli("export", *reports, "--format", "junit").encode())


def test_junit_fails_what_failed_or_did_not_finish(cli):
    (suite,) = junit(cli, replace(MIXED, complete=False))
    outcomes = [[type(each) for each in case.result] for case in suite]
    assert outcomes == [[], [Error], [Failure], [], [Error]]
    assert (suite.name, suite.tests, suite.failures, suite.errors) == ("H100", 5, 1, 2)


def samples(cli, *reports):
    text = cli("export", *reports, "--format", "prometheus")
    families = [*text_string_to_metric_families(text)]
    assert all(family.type == "gauge" and family.documentation for family in families)
    return [sample for family in families for sample in family.samples]


def test_prometheus_has_base_units_and_no_figure_for_a_failure(cli):
    found = samples(cli, MIXED)
    values = {(s.name, s.labels.get("backend"), s.labels.get("flag")): s.value for s in found}
    assert values["figbench_step_seconds", "jax", None] == 0.01
    assert values["figbench_allocator_peak_bytes", "jax", None] == 100 * 2**20
    assert values["figbench_run_start_time_seconds", "jax", None] == 1798761600
    assert (values["figbench_flag", "jax", "noisy"], values["figbench_ok", "keras", None]) == (1, 0)
    assert ("figbench_step_seconds", "keras", None) not in values
    assert all(sample.timestamp is None for sample in found)


def test_tidy_csv_has_a_row_for_each_process_and_each_failure(cli):
    rows = cli.records("export", MIXED, MIXED)
    assert [(row["backend"], row["status"], row["repeat"]) for row in rows] == [
        *(("jax", "ok", number) for number in "123"),
        ("keras", "oom", ""),
        ("keras-jax", "wrong_result", ""),
        ("torch", "ok", "1"),
    ]
    assert [float(row["step_seconds"]) for row in rows[:3]] == pytest.approx([0.009, 0.01, 0.011])


def test_names_are_unique(cli):
    benchmarks = json.loads(cli("export", *ALIKE, "--format", "pytest-benchmark"))["benchmarks"]
    actions = json.loads(cli("export", *ALIKE, "--format", "github-action-benchmark"))
    steps = [sample for sample in samples(cli, *ALIKE) if sample.name == "figbench_step_seconds"]
    for names in (
        {each["fullname"] for each in benchmarks},
        {each["name"] for each in actions},
        {(case.classname, case.name) for suite in junit(cli, *ALIKE) for case in suite},
        {str(sample.labels) for sample in steps},
    ):
        assert len(names) == 3


def test_names_stay_text(cli):
    expected = set(map(printable, HOSTILE))
    assert {suite.name for suite in junit(cli, *hostile())} == expected
    assert {sample.labels["device"] for sample in samples(cli, *hostile())} == expected
