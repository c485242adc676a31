import pytest

from figbench.fleet.summary import why
from figbench.report.format import Ceilings
from tests.support import alarms
from tests.support.reports import steady

TENANT = {"card": {"other_processes": 1}}
NEWER = {"libraries": {"jax": "0.11"}}


def test_five_clean_nights_are_counted_down_and_the_sixth_is_judged(history):
    for night in range(1, 5):
        history.add()
        assert why(history.verdict()) == f"{night} of 5 clean nights, {5 - night} to go"
        history.add(5, **TENANT)
        history.add(status="oom")
    history.add()
    assert history.verdict().exit_status == 5
    history.add()
    assert (history.verdict().kind, why(history.verdict())) == ("ok", "")


def test_new_software_while_learning_starts_the_count_again(history):
    for how in ({}, {}, {}, NEWER):
        history.add(**how)
    assert "1 of 5" in why(history.verdict())


def test_other_work_has_a_baseline_of_its_own(history):
    history.learn()
    history.add(3, steps=4)
    assert why(history.verdict()) == "1 of 5 clean nights for its new cells, 4 to go"


def test_a_slowdown_is_raised_only_once_a_rerun_confirms_it(history):
    history.learn()
    history.add(1.2)
    verdict = history.verdict()
    assert (verdict.kind, verdict.exit_status, verdict.wants_rerun) == ("unconfirmed", 5, True)
    history.add(1.0, rerun=True)
    assert history.verdict().kind == "ok"
    assert "a rerun did not confirm" in why(history.verdict())
    history.confirmed(1.2)
    assert (history.verdict().kind, history.verdict().exit_status) == ("slower", 1)
    history.add(1.2)
    assert (history.verdict().kind, history.verdict().wants_rerun) == ("slower", False)
    history.add(1.0)
    assert history.verdict().kind == "ok"


def test_a_copy_of_a_night_does_not_confirm_it(history):
    history.learn()
    path = history.add(1.2)
    (history.folder / "copy.json").write_bytes(path.read_bytes())
    assert history.verdict().kind == "unconfirmed"


def test_another_tenant_is_inconclusive_in_a_run_or_its_rerun(history):
    history.learn()
    history.add(2, **TENANT)
    assert (history.verdict().kind, history.verdict().wants_rerun) == ("shared", False)
    history.add(2)
    history.add(2, rerun=True, **TENANT)
    assert (history.verdict().exit_status, history.verdict().wants_rerun) == (5, False)


def test_the_line_has_the_evidence_and_the_first_night(history):
    history.learn()
    sick = {
        "card": {"sm_clock_mhz": steady(1200), "temperature_celsius": steady(88)},
        "ceilings": [Ceilings("jax", "fp32", 1e12, 6e12, None, None)],
    }
    for days_ago in range(9, -1, -1):
        history.add(1.3, days_ago=days_ago, **sick) if days_ago < 4 else history.add(
            days_ago=days_ago
        )
    assert why(history.verdict()) == (
        f"cifar1 batch 32 jax tuned fp32 takes 30% longer; since {history.day(3)}; "
        "1,200 MHz (usually 1,980), 88 C (usually 60), matrix rate 40% down"
    )


def test_slow_decay_is_not_absorbed(history):
    history.learn()
    for night in range(1, 27):
        history.add(1 + 0.003 * night)
    assert history.verdict().kind == "slower"


def test_a_card_that_was_always_slow_is_found_by_its_peers(history):
    history.learn(cards=3, first=1)
    history.confirmed(1.25, card={"sm_clock_mhz": steady(1400)})
    assert history.verdict().kind == "slower"
    assert "takes 25% longer than on its 3 peers" in why(history.verdict())
    assert "1,400 MHz (peers 1,980)" in why(history.verdict())
    history.add(1, number=1)
    assert history.verdict(1).kind == "ok"


def test_cards_under_other_software_are_no_peers(history):
    history.learn(cards=3, first=1, **NEWER)
    history.confirmed(1.25)
    assert history.verdict().kind == "learning"


def test_the_peers_noise_sets_the_limit(history):
    history.learn()
    history.confirmed(1.07)
    assert history.verdict().kind == "slower"
    for number in range(1, 9):
        for slowdown in (0.95, 1.05, 0.96, 1.04, 1.0):
            history.add(slowdown, number)
    assert history.verdict().kind == "ok"


@pytest.mark.parametrize(
    ("how", "finding", "needs_rerun"),
    [
        ({"mebibytes": 130}, "needs 30% more memory", True),
        ({"card": {"clock_reasons": {"hardware_thermal": 0.2}}}, "new hardware thermal", True),
        ({"card": {"clock_reasons": {"power_cap": 0.9}}}, "new power cap", True),
        ({"card": {"ecc_uncorrected": 2}}, "uncorrected ECC errors rose from 1 to 2", False),
        ({"card": {"remapping_pending": 1}}, "remappings pending rose from 0 to 1", False),
        ({"card": {"pcie_width": steady(8)}}, "narrowed from x16 to x8", False),
    ],
)
def test_degradation_counts_at_the_same_speed_until_accepted(
    history, cli, how, finding, needs_rerun
):
    history.learn()
    history.add(days_ago=2, **how)
    assert history.verdict().wants_rerun == needs_rerun
    history.add(**how)
    verdict = history.verdict()
    assert (verdict.kind, verdict.exit_status) == ("degraded", 1)
    assert finding in why(verdict)
    assert f"since {history.day(2)}" in why(verdict)
    cli("fleet", "accept", "h")
    assert history.verdict().kind == "ok"
    history.add(**how)
    assert history.verdict().kind == "ok"


def test_a_power_cap_that_was_always_there_is_not_new(history):
    capped = {"card": {"clock_reasons": {"power_cap": 0.9}}}
    for _ in range(6):
        history.add(**capped)
        assert history.verdict().kind in ("learning", "ok")
    assert history.verdict().kind == "ok"


def test_a_card_that_overheats_from_its_first_night_never_learns_that(history):
    for _ in range(7):
        history.add(card={"clock_reasons": {"software_thermal": 0.5}})
    assert history.verdict().kind == "degraded"


def test_new_errors_count_beside_a_tenant(history):
    history.learn()
    history.add(card={"other_processes": 1, "ecc_uncorrected": 5})
    assert history.verdict().kind == "degraded"


def test_a_wrong_result_is_the_worst_verdict_and_is_remembered(history, cli):
    history.add(status="wrong_result")
    history.add(rerun=True)
    assert history.verdict().exit_status == 4
    assert "not accepted" in cli("fleet", "accept", "h", status=4)
    history.add()
    assert "it gave 1 wrong result" in why(history.verdict())
    cli("fleet", "accept", "h", "node0")
    assert why(history.verdict()) == ""


@pytest.mark.parametrize("how", [{"status": "crashed"}, {"complete": False}, {"results": []}])
def test_a_night_on_which_not_everything_ran_never_passes(history, how):
    history.learn()
    history.add(**how)
    assert (history.verdict().kind, history.verdict().exit_status) == ("failed", 3)


@pytest.mark.parametrize("slowdown", [1.3, 0.7])
def test_a_change_that_comes_with_software_is_not_the_cards(history, cli, slowdown):
    history.learn()
    for _ in range(8):
        history.add(slowdown, **NEWER)
        verdict = history.verdict()
        assert (verdict.kind, verdict.exit_status, verdict.wants_rerun) == ("software", 5, False)
        assert "jax 0.10 -> 0.11" in why(verdict)
    cli("fleet", "accept", "h")
    history.add(slowdown, **NEWER)
    assert history.verdict().kind == "ok"
    history.confirmed(slowdown * 1.15, **NEWER)
    assert history.verdict().kind == "slower"


def test_software_that_was_harmless_is_no_excuse_later(history):
    history.learn()
    history.add(**NEWER)
    assert why(history.verdict()) == "it is within its limits under new software: jax 0.10 -> 0.11"
    for _ in range(4):
        history.add(**NEWER)
    history.confirmed(1.2, **NEWER)
    assert history.verdict().kind == "slower"


def test_accepting_all_leaves_a_steady_cards_baseline_alone(history, cli):
    history.learn(cards=2)
    for _ in range(9):
        history.add(1.02, number=0)
    history.confirmed(1.4, number=1)
    (line,) = cli("fleet", "accept", "h", "--note", "new cooler").splitlines()
    assert "GPU-00000001" in line
    assert "now 1 night," in line
    history.add(1.4, number=1)
    assert history.verdict(1).kind == "ok"
    assert "now 14 nights" in cli("fleet", "accept", "h", "GPU-00000000")


def test_a_later_update_does_not_clear_a_standing_alarm(history):
    history.learn()
    for how in [{}] * 3 + [NEWER] * 6:
        history.add(1.3, **how)
    assert history.verdict().kind == "slower"


def test_a_card_that_slows_under_slower_software_is_blamed_for_its_part(history):
    history.learn()
    for slowdown in [1.1] * 6 + [1.32] * 2:
        history.add(slowdown, **NEWER)
    assert "takes 20% longer" in why(history.verdict())
    assert history.verdict().kind == "slower"


def test_one_wild_night_in_the_baseline_does_not_blind_the_card(history):
    for slowdown in (1, 1, 1.4, 1, 1):
        history.add(slowdown)
    history.confirmed(1.1)
    assert history.verdict().kind == "slower"


@pytest.mark.parametrize("options", [[], ["node0"], ["--nights", "14"]])
def test_an_accept_never_reaches_back_across_a_change(history, cli, options):
    history.learn()
    history.confirmed(1.2)
    assert "now 1 night," in cli("fleet", "accept", "h", *options)
    for _ in range(5):
        history.add(1.2)
    assert "now 6 nights" in cli("fleet", "accept", "h", *options)
    history.confirmed(1.3)
    assert history.verdict().kind == "slower"


def test_an_accept_of_other_cells_leaves_these_accepted(history, cli):
    history.learn()
    for how in ({}, {"batch": 64}):
        history.confirmed(1.2, **how)
        cli("fleet", "accept", "h")
    history.confirmed(1.2)
    assert history.verdict().kind == "ok"


def test_an_accept_takes_in_nothing_that_it_did_not_show(history, cli):
    hot = {"card": {"clock_reasons": {"hardware_thermal": 0.8}}}
    history.learn()
    for how in ({"status": "wrong_result"}, hot, {}):
        history.add(**how)
    cli("fleet", "accept", "h", "--nights", "14")
    history.confirmed(**hot)
    assert history.verdict().kind == "degraded"
    assert "1 wrong result" in why(history.verdict())


def test_in_a_fleet_new_errors_are_accepted_only_by_name(history, cli):
    history.learn(2)
    history.add(number=1)
    history.add(card={"remapping_pending": 1})
    assert "not accepted unless named" in cli("fleet", "accept", "h", status=1)
    cli("fleet", "accept", "h", "node0")
    assert history.verdict().kind == "ok"
    for pending in (0, 1, 1):
        history.add(card={"remapping_pending": pending})
    assert history.verdict().kind == "degraded"


def test_an_accepted_lag_behind_the_peers_has_a_bound(history, cli):
    history.learn(cards=4, first=1)
    history.confirmed(1.15)
    cli("fleet", "accept", "h", "node0")
    history.learn(cards=4, first=1, steps=9)
    history.confirmed(1.15, steps=9)
    assert history.verdict().kind == "learning"
    history.confirmed(1.5, steps=9)
    assert history.verdict().kind == "slower"


def test_a_link_that_was_always_narrow_is_found_by_the_peers(history, cli):
    history.learn(cards=3, first=1)
    history.add(card={"pcie_width": steady(4)})
    assert "x4, where its peers have x16" in why(history.verdict())
    cli("fleet", "accept", "h", "node0")
    assert history.verdict().kind == "ok"


@pytest.mark.parametrize("cards", [1, 8])
def test_the_simulated_rates(cards):
    found = alarms.figures(card_nights=4000, trials=200, cards=cards)
    assert found["false alarms"] <= 1.5
    assert found["10%"] >= 0.98
    assert found["5%"] >= 0.85
    assert found["worst decay"] < 0.08
