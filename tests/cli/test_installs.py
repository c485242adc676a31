"""`figbench setup`, `figbench doctor`, and interpreters other than figbench's own."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from figbench.backend import registry
from figbench.install.installation import every_installation, select
from figbench.report.format import Device
from tests.support.checking import Target, skip_unless_usable
from tests.support.environments import add_distribution, make_environment

STAND_IN_FOR_UV = """
import json, os, pathlib, sys
from tests.support.environments import make_environment
if sys.argv[1] == "venv":
    make_environment(pathlib.Path(sys.argv[-1]))
else:
    pathlib.Path("installed").write_text(json.dumps(sys.argv[1:]))
    sys.exit(int(os.environ.get("FAKE_UV_STATUS", 0)))
"""


@pytest.fixture
def with_uv(with_cards):
    """Tests have no package index."""
    (with_cards.folder / "site" / "uv.py").write_text(STAND_IN_FOR_UV)
    with_cards.environment["FIGBENCH_ENVIRONMENTS"] = "environments"
    with_cards.built = lambda: sorted(with_cards.folder.glob("environments/numpy-*"))
    return with_cards


@pytest.fixture
def mine(tmp_path):
    """An environment with neither figbench nor anything that only the parent needs."""
    environment = make_environment(tmp_path / "my env")
    add_distribution(environment, "fake-framework", "7.1", "nvidia-cudnn-cu13==9.1")
    return environment


def test_a_named_interpreter_runs_one_backend_and_is_asked_for_its_versions(figbench, mine):
    options = ("--backend", "tuned-only", "--python", f"numpy={mine}", *figbench.workloads("small"))
    results = figbench.run(*options)
    versions = [result["lowering"]["libraries"].get("fake-framework") for result in results]
    assert versions == ["7.1", None]
    assert "my env" not in json.dumps(figbench.report())


def test_an_interpreter_that_lacks_something_is_unsupported_with_the_fix(figbench, mine):
    next(mine.glob("lib/*/site-packages/msgspec")).unlink()
    (result,) = figbench.run(*figbench.workloads("small"), "--python", str(mine), status=3)
    assert result["reason"].endswith(f"'{mine}/bin/python' -m pip install msgspec")
    (result,) = figbench.run(*figbench.workloads("small"), "--python", "false", status=3)
    assert "does not run as Python 3.12 or later" in result["reason"]


def test_an_interpreter_that_is_too_old_is_refused_before_it_reads_the_source(figbench, mine):
    (site,) = mine.glob("lib/*/site-packages")
    (site / "old.pth").write_text("import platform; platform.python_version = lambda: '3.11.9'")
    (result,) = figbench.run(*figbench.workloads("small"), "--python", str(mine), status=3)
    assert "does not run as Python 3.12 or later" in result["reason"]


@pytest.mark.parametrize("variable", ["CUDA_VISIBLE_DEVICES", "NVIDIA_TF32_OVERRIDE", "FAKE_EAGER"])
def test_settings_are_read_back_in_the_worker(figbench, variable):
    (figbench.folder / "site" / "sitecustomize.py").write_text(
        f"import os, sys\nif 'boot' in sys.argv[0]: os.environ['{variable}'] = '1'"
    )
    (result,) = figbench.run(*figbench.workloads("small"), status=3)
    assert f"changes {variable}" in result["reason"]


@pytest.mark.parametrize(
    ("options", "version", "cuda"),
    [
        ((), "13000", 13),
        ((), "12080", 12),
        (("--device", "cuda:1"), "13000", 12),
        (("--device", "cpu"), "13000", None),
        (("--device", "cpu", "--wheels", "cuda12"), "13000", 12),
    ],
)
def test_setup_picks_wheels_for_the_driver_and_the_card(with_uv, options, version, cuda):
    out, _ = with_uv("setup", "tuned-only", *options, FAKE_CUDA=version)
    assert "ok: tuned mode trains" in out
    installed = json.loads((with_uv.folder / "installed").read_text())
    assert (installed[2], installed[5]) == ("--compile-bytecode", f"framework-for-cuda-{cuda}")
    names = [re.match(r"\w+", requirement)[0] for requirement in installed[6:]]
    assert names == ["filelock", "h5py", "msgspec", "numpy", "platformdirs"]


def test_run_finds_what_setup_built_and_a_failed_setup_changes_nothing(with_uv, mine):
    def version():
        (result,) = with_uv.run(*with_uv.small)
        return result["lowering"]["libraries"].get("fake-framework")

    with_uv("setup", "numpy")
    (built,) = with_uv.built()
    add_distribution(built, "fake-framework", "3.0")
    assert "Nothing changed" in with_uv("setup", "numpy", status=3, FAKE_UV_STATUS="1")[1]
    assert "Upgrade it to 525" in with_uv("setup", "numpy", status=3, FAKE_CUDA="11080")[1]
    assert (
        "nothing has changed" in with_uv("setup", "numpy", status=4, FAKE_PRECISIONS="bf16 bf16")[0]
    )
    assert (with_uv.built(), version()) == ([built], "3.0")
    assert f"installed in {built}" in with_uv("list")[0]

    with_uv("setup", "numpy", "--python", str(mine))
    assert (with_uv.built(), version()) == ([], "7.1")
    with_uv("setup", "numpy", "--remove")
    assert (mine.exists(), version()) == (True, None)


def test_an_environment_that_has_gone_is_never_replaced_by_another(with_uv, mine):
    with_uv("setup", "numpy", "--python", str(mine))
    shutil.rmtree(mine)
    (result,) = with_uv.run(*with_uv.small, status=3)
    assert result["reason"].endswith("figbench setup numpy")


def test_the_real_uv_takes_every_backends_arguments(tmp_path):
    from figbench.backend.interface import Wheels

    offline = ("--python", sys.executable, "--dry-run", "--offline", "--no-cache", "--no-index")
    for name in registry.names():
        for wheels in (Wheels(None), Wheels(12, (6, 1)), Wheels(12, (12, 0)), Wheels(13, (9, 0))):
            arguments = registry.find(name).requirements(wheels)
            command = [sys.executable, "-m", "uv", "pip", "install", *offline, *arguments]
            answer = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
            assert answer.returncode == 0 or "No solution found" in answer.stderr


@pytest.mark.parametrize(
    ("extra", "options", "version", "problem"),
    [
        ((), (), "12040", "built for CUDA 13 (driver 580), but this driver runs CUDA 12"),
        ((), ("--device", "cuda:1"), "13000", "which has dropped the Fake GTX 950"),
        (("nvidia-cudnn-cu13", "9.5"), (), "13000", "needs nvidia-cudnn-cu13==9.1, but 9.5 is"),
        (("nvidia-cudnn-cu12", "9.1"), (), "13000", "overwrite each other's files"),
        (("fake-plugin", "1", "nvidia-cudnn-cu12"), (), "13000", "only one can be loaded"),
    ],
)
def test_doctor_names_a_clash_and_its_fix(with_cards, mine, extra, options, version, problem):
    add_distribution(mine, "nvidia-cudnn-cu13", "9.1")
    if extra:
        add_distribution(mine, *extra)
    options = ("--backend", "tuned-only", "--python", str(mine), *options)
    out, _ = with_cards("doctor", *options, status=3, FAKE_CUDA=version, FAKE_PENDING="0")
    (line,) = re.findall("problem: .*", out)
    assert problem in line
    assert line.endswith("Fix it with: figbench setup tuned-only")


def test_doctor_on_a_healthy_card_and_a_broken_driver(with_cards, mine):
    with_cards.environment["FAKE_PENDING"] = "0"
    options = ("doctor", "--backend", "numpy", "--python", str(mine))
    out, _ = with_cards(*options, FAKE_FAIL="nvmlDeviceGetPowerUsage", FAKE_STATUS="3")
    assert "reports will lack power_watts (NVML: Not Supported)" in out
    assert out.count("trains convolutions correctly at tf32") == 2
    assert "wrong_result" in with_cards(*options, status=4, FAKE_PRECISIONS="bf16 bf16")[0]
    out, _ = with_cards(*options, status=3, FAKE_FAIL="cuInit", FAKE_STATUS="803")
    assert "reboot" in out


def test_doctor_does_not_pass_a_card_with_failing_memory(with_cards):
    out, _ = with_cards("doctor", "--backend", "tuned-only", status=3, FAKE_PENDING="1")
    (line,) = re.findall("problem: .*", out)
    assert "waiting to be remapped" in line
    assert "uncorrected ECC errors: 3," in out


def test_doctor_finds_a_missing_compiler_and_that_stock_mode_needs_none(figbench):
    skip_unless_usable(Target("torch"))
    out, _ = figbench("doctor", "--backend", "torch", status=3, CXX="no-such-compiler")
    assert "ok: stock mode" in out
    assert re.search(r"problem: tuned mode: .*no-such-compiler.*apt install g\+\+", out)


@pytest.mark.parametrize(
    ("capability", "mode", "included"),
    [
        ((8, 0), "tuned", True),
        ((9, 0), "stock", False),
        ((7, 5), "tuned", False),
        (None, "tuned", False),
    ],
)
def test_all_has_triton_only_where_it_can_run(capability, mode, included):
    skip_unless_usable(Target("triton"))
    device = Device("cuda" if capability else "cpu", "a device", 1, compute_capability=capability)
    names = [each.name for each in select(["all"], every_installation(), device, [mode])]
    assert "torch" in names
    assert ("triton" in names) == included


def test_triton_is_set_up_without_a_card_only_on_request_and_untried(figbench):
    skip_unless_usable(Target("triton"))
    figbench.environment["FIGBENCH_ENVIRONMENTS"] = str(figbench.folder / "environments")
    assert "add --wheels cuda13" in figbench("setup", "triton", status=3)[1]
    assert "has not been tried" in figbench("setup", "triton", "--python", sys.executable)[0]
