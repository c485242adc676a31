import json

import pytest

from tests.support.reports import WIDE, as_json, report, result

SOUND = report(result(noise=WIDE), result(backend="torch", status="oom"))


def test_a_sound_report_is_valid_even_with_failures(cli):
    assert "valid, with 2 results" in cli("validate", SOUND)


@pytest.mark.parametrize(
    ("path", "value", "fault"),
    [
        ("0.step_seconds.median", 0.005, "step_seconds.median is 0.005, but should be 0.01"),
        ("0.images_per_second.high", 1e6, "images_per_second.high"),
        ("0.epoch_seconds.projected", True, "epoch_seconds.projected"),
        ("0.memory.allocator_peak_bytes", 1, "memory.allocator_peak_bytes"),
        ("0.energy.joules_per_epoch.low", 1.0, "energy.joules_per_epoch.low"),
        ("0.roofline.share", 0.99, "roofline.share"),
        ("0.flags", [], "flags is empty, but should be noisy"),
        ("0.parameters", 5, "parameters is 5"),
        ("0.size", "large", "large_batch"),
        ("0.digests.spec", "abc", "digests.spec"),
        ("0.repeats.0.step_seconds.0", 0.0089, "repeat 1's steps add up to"),
        ("0.repeats.1.losses", [], "repeat 2 has not one loss"),
        ("0.repeats", [], "has no repeats"),
        ("0.check.findings.2.0.error", 2.0, "its check failed"),
        ("0.check.findings.2.0.bound", 0, "findings[2][0].bound"),
        pytest.param("0.repeats.0.conditions.host.usable_cores", 10**400, "usable_", id="cores"),
        ("0.check", None, "not every repeat was checked"),
        ("0.workload", "other", "not among the report's workloads"),
        ("0.status", "oom", "but has repeats"),
        ("1.step_seconds", {"median": 1, "low": None, "high": None}, "should be empty"),
        ("1.backend", "jax", "it is there 2 times"),
        ("1.status", "fine", "$.results[1].status"),
    ],
)
def test_each_disagreement_is_named(cli, tmp_path, path, value, fault):
    document = as_json(SOUND)
    *steps, last = [int(key) if key.isdigit() else key for key in path.split(".")]
    parent = document["results"]
    for key in steps:
        parent = parent[key]
    parent[last] = value
    (tmp_path / "bad.json").write_text(json.dumps(document))
    out = cli("validate", "bad.json", SOUND, status=2)
    assert fault in out
    assert "given-0.json: valid" in out
