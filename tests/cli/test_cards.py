"""The harness on a card: a fake one through the real bindings, and a real one if there is one."""

import re
from itertools import product

import pytest
from msgspec.structs import replace

from figbench.backend import registry
from figbench.cli import card_memory
from figbench.machine.devices import choose_device
from tests.support import reports as made
from tests.support.checking import Target, skip_unless_usable
from tests.support.fake_driver import GTX950, H100
from tests.support.misbehaving import CARD_BYTES


def test_the_default_is_the_first_card_at_tf32_for_two_seconds(with_cards):
    (result,) = with_cards.run(*with_cards.workloads("slow"))
    report = with_cards.report()
    assert report["device"] == {
        "platform": "cuda",
        "name": "Fake H100",
        "memory_bytes": 80 * 2**30,
        "uuid": H100,
        "compute_capability": [9, 0],
        "driver": "580.1",
        "cuda_version": [13, 0],
    }
    assert f"Measuring on Fake H100 ({H100})" in with_cards.err
    assert (result["precision"], result["epoch_seconds"]["projected"]) == ("tf32", False)
    (repeat,) = result["repeats"]
    assert sum(repeat["step_seconds"]) * result["steps_per_epoch"] >= 2
    assert report["ceilings"][0]["host_to_device_bytes_per_second"] > 0

    joules = 400 * repeat["conditions"]["window_seconds"] / len(repeat["step_seconds"])
    assert result["energy"]["joules_per_epoch"]["median"] == pytest.approx(joules, rel=0.1)
    assert result["energy"]["images_per_joule"]["median"] == pytest.approx(28 / joules, rel=0.1)
    assert re.search(r"J/epoch +images/J.*\n.*\nslow .* 1,200 +83 +400 +99\n", with_cards.out)


@pytest.mark.parametrize("pending", ["0", "1"])
def test_a_run_tells_of_an_open_memory_fault_but_not_of_old_errors(with_cards, pending):
    with_cards.run(*with_cards.small, "--epochs", "1", FAKE_PENDING=pending)
    assert ("waiting to be remapped" in with_cards.out) == (pending == "1")
    assert "rose from" not in with_cards.out


def test_a_run_tells_of_errors_that_came_while_it_ran():
    whole = made.report()
    repeats = [made.repeat(card={"ecc_corrected": count}) for count in (41, 45, None)]
    whole = replace(whole, results=[replace(whole.results[0], repeats=repeats)])
    (warning,) = card_memory.warnings(whole)
    assert "corrected ECC errors rose from 41 to 45" in warning


def test_the_publish_preset_gives_old_and_new_cards_a_shared_precision(with_cards):
    options = ("--preset", "publish", "--backend", "numpy", *with_cards.small, "--repeats", "1")
    out, _ = with_cards("run", *options, "--out", "new.json")
    with_cards("run", *options, "--device", "cuda:1", "--out", "old.json")
    for name, precisions in {"new.json": ["fp32", "tf32"], "old.json": ["fp32"]}.items():
        results = with_cards.report(name)["results"]
        assert sorted((r["mode"], r["precision"], r["size"]) for r in results) == [
            *product(["stock", "tuned"], precisions, ["large", "standard"])
        ]
    assert "figbench has no reference results for Fake H100." in out
    with_cards("validate", "new.json", "old.json")
    table, _ = with_cards("table", "new.json", "old.json", "--only", "fp32", "--only", "large")
    assert re.search(r"Fake GTX 950:\n.*Fake H100:\n", table, re.DOTALL)


def test_flags_are_on_screen_and_in_the_report_and_no_sample_is_dropped(with_cards):
    sick = {"FAKE_REASONS": "32", "FAKE_TENANTS": "1", "FAKE_BUSY": "20"}
    (result,) = with_cards.run(*with_cards.workloads("slow"), "--epochs", "12", **sick)
    assert [flag["name"] for flag in result["flags"]][:3] == ["throttled", "shared", "host-bound"]
    for flag in result["flags"]:
        assert f"{flag['name']}: {flag['advice']}\n  slow: {flag['evidence']}" in with_cards.out
    assert len(result["repeats"][0]["step_seconds"]) == 12
    assert f"no energy figure: {result['energy']['reason']}" in with_cards.out


def test_worker_and_memory_are_joined_to_the_card_by_uuid(with_cards):
    (result,) = with_cards.run(*with_cards.small, "--device", "cuda:1")
    assert (with_cards.folder / "note").read_text().split()[1] == GTX950
    assert result["precision"] == "fp32"
    assert result["memory"]["process_peak_bytes"] == CARD_BYTES
    assert result["memory"]["device_delta_bytes"] == CARD_BYTES + 20 * 2**20


def test_a_card_is_measured_without_nvml(with_cards):
    (result,) = with_cards.run(*with_cards.small, FAKE_FAIL="nvmlInitWithFlags", FAKE_STATUS="12")
    card = result["repeats"][0]["conditions"]["card"]
    assert set(card.pop("missing").values()) == {"NVML: NVML Shared Library Not Found"}
    assert {*card.values(), with_cards.report()["device"]["driver"]} == {None}


def test_a_lost_card_ends_the_run_and_keeps_what_was_finished(with_cards):
    lost = {"FAKE_FAIL": "nvmlDeviceGetMemoryInfo", "FAKE_STATUS": "15", "FAKE_FAIL_IF": "r.json"}
    options = (*with_cards.workloads("a", "b", "c"), "--epochs", "1")
    first, second = with_cards.run(*options, status=3, **lost)
    assert (first["status"], second["status"]) == ("ok", "crashed")
    assert "GPU is lost" in second["reason"]
    assert not with_cards.report()["complete"]


def test_a_mig_slice_is_not_taken_for_its_card(with_cards):
    with_cards.run(*with_cards.small, FAKE_MIG="1")
    assert with_cards.report()["device"]["uuid"].startswith("MIG-cccccccc")


def test_an_old_card_has_neither_tf32_nor_bf16(with_cards):
    options = ("--device", "cuda:1", "--precision", "tf32", "--precision", "bf16")
    results = with_cards.run(*with_cards.small, *options, status=3)
    assert [result["status"] for result in results] == ["unsupported"] * 2
    assert not (with_cards.folder / "note").exists()


@pytest.mark.parametrize(
    ("label", "really", "status", "exit_status"),
    [
        ("fp32", "fp32 tf32", "wrong_result", 4),
        ("tf32", "bf16 tf32", "wrong_result", 4),
        ("tf32", "fp32 fp32", "unsupported", 3),
        ("tf32", "tf32 fp32", "ok", 0),
    ],
)
def test_the_label_is_held_against_the_measured_precision(
    with_cards, label, really, status, exit_status
):
    options = (*with_cards.small, "--precision", label)
    (result,) = with_cards.run(*options, status=exit_status, FAKE_PRECISIONS=really)
    assert result["status"] == status
    assert [each["precision"] for each in result["measured_precision"].values()] == really.split()
    assert re.search(f"convolutions? (ran )?at {really.split()[1]}", with_cards.out)


def test_what_cannot_fit_the_card_is_oom_at_its_own_batch_with_no_worker(with_cards):
    text = (with_cards.folder / "small.toml").read_text()
    big = text.replace("train = 28", "train = 20_000").replace("filters = 4", "filters = 1000")
    (with_cards.folder / "small.toml").write_text(big)
    (result,) = with_cards.run(
        *with_cards.small, "--device", "cuda:1", "--batch", "20000", status=3
    )
    assert (result["status"], result["batch"]) == ("oom", 20_000)
    assert "at least 3.0 GiB, and Fake GTX 950 has 2.0 GiB" in result["reason"]
    assert not (with_cards.folder / "note").exists()


def test_a_second_run_waits_for_the_card_but_not_for_another_card(with_cards):
    first = with_cards.start("run", "--backend", "numpy", *with_cards.workloads("hangs"))
    with_cards.wait_for_hang(first)
    with_cards.run(*with_cards.small, "--device", "cuda:1")
    assert "Waiting" not in with_cards.err

    elsewhere = {"FIGBENCH_CACHE": "other-cache", "TMPDIR": str(with_cards.folder)}
    second = with_cards.start("run", "--backend", "numpy", *with_cards.small, **elsewhere)
    assert (
        second.stderr.readline() == f"Waiting for another figbench command to finish with {H100}\n"
    )
    assert second.poll() is None
    first.kill()
    first.communicate()
    second.communicate(timeout=60)
    assert second.returncode == 0


def test_a_broken_driver_or_absent_card_never_falls_back_to_the_cpu(with_cards):
    _, err = with_cards(
        "run", "--backend", "numpy", status=3, FAKE_FAIL="cuInit", FAKE_STATUS="803"
    )
    assert "cuInit failed with CUDA error 803 (mismatched driver)" in err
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
    assert result["repeats"][0]["conditions"]["card"]["sm_clock_mhz"]["min"] > 0
    assert 0 < result["roofline"]["share"] < 1
