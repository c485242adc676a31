import pytest

from figbench.spec.load import load
from figbench.worker import timing
from figbench.worker.messages import Window
from tests.support import specs


class Clockwork:
    """A trainer and its clock: 100 s to get ready, and an eighth of a second a step."""

    def __init__(self):
        self.now, self.schedules = 0.0, []

    def run(self, schedule, ready):
        self.now += 100
        ready()
        self.now += schedule.steps / 8
        self.schedules.append(schedule)
        return 1.0


@pytest.fixture
def trainer(monkeypatch):
    trainer = Clockwork()
    monkeypatch.setattr(timing, "perf_counter", lambda: trainer.now)
    return trainer


@pytest.mark.parametrize(
    ("window", "seconds"),
    [
        (Window(steps=2, epochs=3), [0.25] * 3),
        (Window(steps=4, epochs=3), [0.5] * 3),
        (Window(steps=5, epochs=3, seconds=2), [0.625] * 4),
    ],
)
def test_only_the_steps_are_timed_and_each_lap_is_a_new_epoch(trainer, window, seconds):
    plan, _ = specs.plan_and_data(specs.every_layer())
    laps = list(
        timing.timed_laps(trainer, timing.draw_epochs(plan, window), window, lambda epoch: None)
    )
    assert [lap.seconds for lap in laps] == seconds
    for epoch, schedule in enumerate(trainer.schedules):
        assert (schedule.indices == plan.epoch(epoch).indices[: window.steps]).all()


@pytest.mark.parametrize(
    ("platform", "epochs", "steps", "window"),
    [
        ("cuda", None, None, Window(313, 3, 2.0)),
        ("cuda", None, 10, Window(10, 3, 2.0)),
        ("cuda", 2, None, Window(313, 2)),
        ("cpu", None, None, Window(18, 3)),
        ("cpu", 2, None, Window(313, 2)),
        ("cpu", 1, 10, Window(10, 1)),
        ("cpu", None, 9999, Window(313, 3)),
    ],
)
def test_windows(platform, epochs, steps, window):
    assert timing.choose_window(load("figtab3"), platform, epochs, steps) == window


@pytest.mark.parametrize(("steps", "sizes"), [(4, [6]), (5, [6, 4])])
def test_the_compiling_call_has_each_batch_size_of_the_window(steps, sizes):
    plan, _ = specs.plan_and_data(specs.every_layer())
    schedule = timing.every_batch_size(plan, Window(steps, epochs=1))
    assert (schedule.weights > 0).sum(axis=1).tolist() == sizes
