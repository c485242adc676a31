"""The commands of the examples for cron and GitHub Actions, as those would run them."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.fixture
def shell(figbench):
    figbench.workloads("small")
    options = (EXAMPLES / "nightly.toml").read_text().replace("torch", "numpy").replace("30", "0")
    (figbench.folder / "nightly.toml").write_text(f'{options}workload = "small.toml"\nepochs = 1\n')
    (figbench.folder / "home").mkdir()
    kept = {
        n: figbench.environment[n]
        for n in ("PYTHONPATH", "FIGBENCH_CACHE", "FIGBENCH_ENVIRONMENTS")
    }

    def here(text):
        text = text.replace("/opt/figbench/bin", str(Path(sys.executable).parent))
        return text.replace("/srv/figbench", str(figbench.folder))

    def run(command, **variables):
        bare = {"PATH": "/usr/bin:/bin", "CUDA_VISIBLE_DEVICES": "", **kept}
        environment = bare | {name: here(value) for name, value in variables.items()}
        words, home = ["sh", "-e", "-c", here(command)], figbench.folder / "home"
        return subprocess.run(words, env=environment, cwd=home, capture_output=True, text=True)

    return run


def test_cron_is_silent_at_night_and_mails_the_summary(shell):
    jobs = re.findall(r"^\d+ \d+ \* \* \* (.*)$", (EXAMPLES / "crontab").read_text(), re.MULTILINE)
    night, morning = map(shell, jobs)
    assert (night.returncode, night.stdout + night.stderr) == (5, "")
    assert morning.stdout.startswith("1 card: 1 ")


def test_the_workflow_fails_and_summarises_an_inconclusive_night(shell, figbench):
    workflow = (EXAMPLES / "github-actions.yml").read_text()
    variables = dict(re.findall(r"^ +([A-Z]+): (.*)$", workflow, re.MULTILINE))
    steps = re.search(r"run: '(.*)'", workflow)[1], textwrap.dedent(workflow.split("run: |\n")[1])
    statuses = [shell(step, **variables, GITHUB_STEP_SUMMARY="out.md").returncode for step in steps]
    assert statuses == [5, 5]
    assert (figbench.folder / "home/out.md").read_text().startswith("    1 card: 1 ")
