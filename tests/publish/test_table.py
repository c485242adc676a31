import math
import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from figbench.compare.metrics import TIME
from figbench.publish import tables
from figbench.publish.formats import terminal
from figbench.publish.grid import grids
from figbench.report.words import printable
from figbench.spec.load import BUILT_IN
from tests.support.reports import HOSTILE, WIDE, cells, hostile, report, result


def by(rows, *names, value):
    return {tuple(row[name] for name in names): row[value] for row in rows}


def two_workloads(first, second, **fields):
    return result(first, **fields), result(second, "cifar2", **fields)


def test_cards_by_backends_by_workloads(cli):
    h100 = report(*two_workloads(0.01, 0.04), *two_workloads(0.02, 0.08, backend="torch"))
    a100 = report(*two_workloads(0.03, 0.03), card="A100", number=1)
    out = cli("table", h100, a100, "--metric", "step", "--format", "markdown")
    assert re.sub(r" \(.*?\)", "", out).splitlines()[:7] == [
        "Milliseconds a step: fp32, standard size; lower is better",
        "",
        "| device | backend | mode | n | cifar1 | cifar2 | geomean |",
        "|---|---|---|---|--:|--:|--:|",
        r"| A100 | jax | tuned | 5 | 30.0 | **30.0 [\*]** | 30.0 |",
        r"| H100 | jax | tuned | 5 | **10.0 [\*]** | 40.0 | **20.0 [\*]** |",
        "| H100 | torch | tuned | 5 | 20.0 | 80.0 | 40.0 |",
    ]
    assert "80.0 (79.8\N{EN DASH}80.2)" in out


@pytest.mark.parametrize("metric", ["time", "throughput"])
@pytest.mark.parametrize(
    ("rival", "standings"),
    [
        ({"seconds": 0.011}, ["best", ""]),
        ({"seconds": 0.011, "noise": WIDE}, ["tie", "tie"]),
        ({"seconds": 0.0102}, ["tie", "tie"]),
        ({"seconds": 0.005, "noise": [1]}, ["", ""]),
        ({"seconds": 0.02, "noise": [1]}, ["", ""]),
    ],
)
def test_ties_are_ties_and_one_process_decides_nothing(cli, metric, rival, standings):
    rows = cli.records(
        "table", report(result(), result(backend="torch", **rival)), "--metric", metric
    )
    assert [row["standing"] for row in rows] == standings


@pytest.mark.parametrize("text_format", ["terminal", "markdown", "latex"])
def test_flags_failures_projections_and_generated_data_stay_visible(cli, text_format):
    hot = {"clock_reasons": {"software_thermal": 0.5}}
    whole = report(result(steps=5, card=hot), result(0.01, "cifar2", status="oom"), complete=False)
    out = cli("table", whole, "--format", text_format)
    assert re.search(r"(~|sim\$)15\.6( \[T]|\\textsuperscript{T})", out)
    for words in ("T throttled", "oom: it broke", "projected", "generated pictures", "not finish"):
        assert words in out


def test_only_rows_with_every_workload_are_scored(cli):
    whole = report(
        *two_workloads(0.01, 0.04),
        result(backend="keras"),
        result(backend="torch"),
        result(0.01, "cifar2", backend="torch", status="oom"),
    )
    rows = [row for row in cli.records("table", whole, "--metric", "step") if not row["batch"]]
    scores = by(rows, "backend", "workload", value="value")
    assert float(scores["jax", "geometric mean of 2"]) == pytest.approx(20)
    assert scores["keras", "geometric mean of 2"] == scores["torch", "geometric mean of 2"] == ""


def test_a_slow_spell_that_moves_every_workload_does_not_narrow_the_score(cli):
    rows = cli.records("table", report(*(result(0.01, name, WIDE) for name in BUILT_IN)))
    widths = [math.log(float(row["value_high"]) / float(row["value_low"])) for row in rows]
    assert widths[-1] == pytest.approx(widths[0])


def test_other_maths_under_one_name_gets_its_own_column_and_no_score(cli):
    changed = replace(report().results[0].digests, spec="abcdef012345")
    rows = cli.records("table", report(), report(result(0.001, digests=changed), card="A100"))
    assert len({row["workload"] for row in rows}) == 2
    assert "cifar1 (spec abcdef01)" in {row["workload"] for row in rows}
    assert not any(row["standing"] for row in rows)


def test_other_software_gets_its_own_row_and_another_window_its_own_column(cli):
    newer, cut = result(libraries={"jax": "0.11"}), result(steps=5)
    out = cli("table", report(), report(newer, day=2), report(cut, day=3))
    for words in ("jax (jax 0.10)", "jax (jax 0.11)", "cifar1 (over the first 5 steps)"):
        assert words in out


def test_precisions_sizes_and_kinds_of_memory_never_share_a_table(cli):
    whole = report(result(), result(precision="tf32"), result(batch=2048), result(batch=64))
    out = cli("table", whole, report(card=None), "--metric", "memory")
    assert re.findall(r"\(the (\w+)'s peak\): (.*);", out) == [
        ("allocator", "fp32, standard size"),
        ("process", "fp32, standard size"),
        ("allocator", "fp32, large size"),
        ("allocator", "fp32, batch 64"),
        ("allocator", "tf32, standard size"),
    ]


def test_energy_is_a_cards_alone(cli):
    rows = cli.records("table", report(), report(card=None), "--metric", "energy")
    assert [row["status"] for row in rows] == ["ok", "no figure"]
    assert float(rows[0]["value"]) == pytest.approx(2 * 1563)


def test_a_baseline_is_otherwise_like_the_cell(cli):
    h100 = report(result(0.01), result(0.02, backend="torch"), result(backend="keras"))
    a100 = report(result(0.04), result(0.02, backend="torch"), card="A100", number=1)

    def ratios(*options):
        rows = cli.records("table", h100, a100, *options)
        return [(r["value"] and round(float(r["value"]), 6)) or r["status"] for r in rows]

    assert ratios("--baseline", "a100") == [1, 1, 0.25, "no baseline", 1]
    assert ratios("--baseline", "torch") == [2, 1, 0.5, 0.5, 1]
    assert ratios("--baseline", "a100", "--baseline", "jax") == [1, 0.5, 0.25, 0.25, 0.5]
    assert ratios("--baseline", "torch", "--metric", "throughput") == [0.5, 1, 2, 2, 1]
    standings = [row["standing"] for row in cli.records("table", h100, a100, "--baseline", "A100")]
    assert standings == ["baseline", "baseline", "", "", "tie"]
    for mistake in ("cifar1", "tpu"):
        cli("table", h100, a100, "--baseline", mistake, status=2)
    cli("table", h100, report(number=2), "--baseline", "H100", status=2)


def test_a_ratio_carries_its_baselines_marks(cli):
    whole = report(result(mode="stock", steps=5, noise=WIDE), result())
    _, tuned = cli.records("table", whole, "--baseline", "stock")
    assert (tuned["flags"], tuned["projected"]) == ("noisy", "True")


def test_the_summary_has_stock_beside_tuned(cli):
    whole = report(*two_workloads(0.01, 0.04), *two_workloads(0.03, 0.12, mode="stock"))
    for metric in ("step", "throughput"):
        out = cli("table", whole, "--summary", "--metric", metric)
        assert re.search(r"stock +tuned +gain\n-+\njax +5 .* 3\.00x\n", out)


def test_the_gain_is_never_between_different_software(cli):
    newer = report(result(0.001, libraries={"jax": "0.11"}), day=2)
    out = cli("table", report(result(0.02, mode="stock"), result()), newer, "--summary")
    assert re.findall(r"jax \(jax (.*)\) .*? (\S+x|not run)", out) == [
        ("0.10", "2.00x"),
        ("0.11", "not run"),
    ]


def test_a_scores_interval_uses_every_process(cli):
    rerun = [report(result(0.04), day=day) for day in (2, 3)]
    *_, score = cli.records("table", report(*two_workloads(0.01, 0.01)), *rerun, "--metric", "step")
    assert float(score["value_high"]) > float(score["value"]) == pytest.approx(20, rel=0.01)


def test_methods_are_never_ranked_against_each_other(cli):
    rows = cli.records("table", report(), report(result(0.02), card="A100", method=2))
    assert [(row["size"], row["standing"]) for row in rows] == [
        ("standard, method 1", ""),
        ("standard, method 2", ""),
    ]


def test_the_tutorials_times_are_marked_and_never_ranked(cli):
    whole = report(result(1, "figtab3"), result(2, "figtab3", backend="torch"), result())
    rows = cli.records("table", whole, "--quoted")
    (quote,) = (row for row in rows if row["device"] == "GTX 950")
    assert (quote["value"], quote["status"], quote["standing"]) == ("20.5", "quoted", "")
    assert "include validation" in cli("table", whole, "--quoted")
    assert "GTX 950" not in cli("table", whole)
    cli("table", whole, "--quoted", "--metric", "memory", status=2)
    cli("table", report(result(1, "figtab3", batch=1024)), "--quoted", status=2)


def test_a_narrow_terminal_gets_every_figure_whole():
    whole = report(*(result(0.01 * (n + 1), name) for n, name in enumerate(BUILT_IN)))
    document = tables.full(grids(cells(whole), TIME))
    wide, narrow = terminal.render(document), terminal.render(document, 50)
    assert max(map(len, narrow.splitlines())) <= 50
    assert {word for word in wide.split() if word.strip("-")} <= set(narrow.split())


def test_a_table_names_no_host_and_no_path(cli):
    failed = result(status="crashed", reason="node7 cannot open /home/ada/x.so")
    assert "<host> cannot open <path>" in cli("table", report(failed))


def test_the_suffix_chooses_the_format_and_no_input_is_replaced(cli, tmp_path):
    cli("table", report(), "--out", "t.tex")
    assert r"\toprule" in (tmp_path / "t.tex").read_text()
    cli("table", report(), "--out", "t.tex", status=2)
    cli("table", ".", "--out", "given-0.json", "--force", status=2)
    cli("validate", "given-0.json")


def test_names_stay_text_in_a_terminal(cli):
    assert cli("table", *hostile()).replace("\n", "").isprintable()


def test_names_stay_text_in_markdown(cli):
    tokens = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .parse(cli("table", *hostile(), "--format", "markdown"))
    )
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {each.type for children in inline for each in children} <= {
        "text",
        "strong_open",
        "strong_close",
    }
    texts = ["".join(each.content for each in children) for children in inline]
    assert all(texts.count(printable(name)) >= 3 for name in HOSTILE)


@pytest.mark.parametrize("command", ["table", "export"])
def test_names_stay_text_in_a_spreadsheet(cli, command):
    rows = cli.records(command, *hostile())
    pieces = [piece for row in rows for value in row.values() for piece in value.split(";")]
    assert not any(piece.lstrip().startswith(("=", "+", "-", "@")) for piece in pieces)
    assert HOSTILE[0] in {row["backend"] for row in rows}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_names_stay_text_in_latex(cli, tmp_path):
    cli("table", *hostile(), "--out", "table.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    options = ["-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode"]
    done = subprocess.run(["pdflatex", *options, "paper"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "/dev/null" not in re.findall(r"\((\S+?)[)\s]", done.stdout)


def test_latex_is_escaped(cli):
    out = cli("table", *hostile(), "--format", "latex")
    assert r"\textbackslash{}input\{/dev/null\} \$x\textasciicircum{}2\$" in out
    assert r"50\% \#1 a\_b \& $\sim$ {[}x{]}" in out


def test_plain_text_is_not_written_under_another_formats_suffix(cli, tmp_path):
    cli("table", report(), "--out", "t.pdf", status=2)
    assert "Use .md, .csv, .tex or .txt" in cli.err
    assert not (tmp_path / "t.pdf").exists()
    cli("table", report(), "--out", "t.txt")
    cli("table", report(), "--out", "t.html", "--format", "markdown")


def test_a_missing_baseline_is_explained(cli):
    cpu, options = report(card=None), ("--baseline", "cpu")
    assert "no baseline: " in cli("table", cpu, report(result(precision="tf32")), *options)
    assert "no baseline" not in cli("table", cpu, report(), *options)
