"""The harness on a card: a fake one through the real bindings, and a real one if there is one."""

import shutil
import subprocess
from pathlib import Path

import pytest

from figbench.backend import registry
from figbench.measure.devices import choose_device
from tests.support.checking import Target, skip_unless_usable
from tests.support.numpy_backend import CARD_BYTES

H100, GTX950 = (f"GPU-{x * 8}-{x * 4}-{x * 4}-{x * 4}-{x * 12}" for x in "ab")


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("the fake driver needs a C compiler")
    folder = tmp_path_factory.mktemp("driver")
    source = Path(__file__).parents[1] / "support" / "fake_driver.c"
    for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
        subprocess.run(["cc", "-shared", "-fPIC", "-w", source, "-o", folder / name], check=True)
    return folder


@pytest.fixture
def with_cards(figbench, driver):
    figbench.environment["LD_LIBRARY_PATH"] = str(driver)
    figbench.small = (*figbench.workloads("small"), "--epochs", "1")
    return figbench


def test_the_default_is_the_first_card_at_tf32_for_two_seconds(with_cards):
    (result,) = with_cards.run(*with_cards.workloads("small"))
    assert with_cards.report()["device"] == {
        "platform": "cuda",
        "name": "Fake H100",
        "memory_bytes": 80 * 2**30,
        "uuid": H100,
        "compute_capability": [9, 0],
        "driver": "580.1",
    }
    assert f"Measuring on Fake H100 ({H100})" in with_cards.err
    assert (result["precision"], result["epoch_seconds"]["projected"]) == ("tf32", False)
    assert sum(result["repeats"][0]["step_seconds"]) * result["steps_per_epoch"] >= 2


def test_worker_and_memory_are_joined_to_the_card_by_uuid(with_cards):
    (result,) = with_cards.run(*with_cards.small, "--device", "cuda:1")
    assert (with_cards.folder / "note").read_text().split()[1] == GTX950
    assert result["precision"] == "fp32"
    assert result["memory"]["process_peak_bytes"] == CARD_BYTES
    assert result["memory"]["device_delta_bytes"] == CARD_BYTES + 20 * 2**20


@pytest.mark.parametrize(
    ("setting", "fields", "reason"),
    [
        ({"FAKE_PID_OFFSET": "1"}, {"process_peak_bytes"}, "container"),
        ({"FAKE_NVML_STATUS": "9"}, {"process_peak_bytes", "device_delta_bytes"}, "Not Loaded"),
    ],
)
def test_memory_that_cannot_be_read_is_null_with_a_reason(with_cards, setting, fields, reason):
    (result,) = with_cards.run(*with_cards.small, **setting)
    memory = result["memory"]
    assert set(memory["missing"]) == {*fields, "allocator_peak_bytes"}
    assert all(memory[field] is None and reason in memory["missing"][field] for field in fields)


def test_a_mig_slice_is_not_taken_for_its_card(with_cards):
    with_cards.run(*with_cards.small, FAKE_MIG="1")
    assert with_cards.report()["device"]["uuid"].startswith("MIG-cccccccc")


def test_an_old_card_has_no_tf32(with_cards):
    (result,) = with_cards.run(
        *with_cards.small, "--device", "cuda:1", "--precision", "tf32", status=3
    )
    assert result["status"] == "unsupported"


def test_a_broken_driver_or_absent_card_never_falls_back_to_the_cpu(with_cards):
    _, err = with_cards("run", "--backend", "numpy", status=3, FAKE_CUINIT_STATUS="803")
    assert "cuInit failed with CUDA error 803" in err
    _, err = with_cards("run", "--backend", "numpy", "--device", "cuda:2", status=3)
    assert "CUDA sees 2 card(s)" in err


@pytest.mark.card
@pytest.mark.parametrize("backend", registry.names())
def test_a_run_on_a_real_card(figbench, backend):
    skip_unless_usable(Target(backend, "cuda"))
    figbench.environment["CUDA_VISIBLE_DEVICES"] = choose_device("cuda:0").uuid
    (result,) = figbench.run("--workload", "cifar2", "--device", "cuda:0", backend=backend)
    pictures = 50_000 * 32 * 32 * 3
    assert result["memory"]["allocator_peak_bytes"] > pictures + 2 * 4 * result["parameters"]
    losses = result["repeats"][0]["losses"]
    assert losses[-1] < losses[0] < 2.3
