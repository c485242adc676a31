from figbench.cli import run


def test_the_publish_preset_needs_no_other_option(cli, monkeypatch):
    requests = []
    monkeypatch.setattr(run, "run_and_report", lambda request, *_: requests.append(request) or 0)
    cli("run", "--preset", "publish", "--device", "cpu")
    (request,) = requests
    assert (request.repeats, request.modes, request.precisions) == (5, ["stock", "tuned"], ["fp32"])
    assert sorted(request.workloads.values()) == ["large"] * 7 + ["standard"] * 7
    assert {"jax", "torch"} <= {installation.name for installation in request.installations}


def test_without_a_preset_a_backend_is_needed(cli):
    cli("run", status=2)
    assert "--backend" in cli.err
