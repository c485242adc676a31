"""Simulated fleets, judged night by night by the real code, with reruns as `nightly` makes them.

An epoch varies by 0.5%, a process by 1.5% and a night by 1%. A rerun shares its night's error, each
of the three cells has its own, and cards differ by 1.5%. A slowdown hits only one cell.
"""

from collections import Counter
from datetime import UTC, datetime

import numpy as np

from figbench.errors import Exit
from figbench.fleet.card import Card
from figbench.fleet.decisions import Accept
from figbench.fleet.peers import Peers
from figbench.fleet.runs import Context, Figures, Reading, Run, Series
from figbench.fleet.verdict import judge

SERIES = tuple(Series(name, name, ()) for name in "abc")
PROCESSES = EPOCHS = 3
DAY = 86_400


class World:
    def __init__(self, seed, cards, tails=None, baseline=14):
        self.rng, self.tails, self.night = np.random.default_rng(seed), tails, 0
        self.contexts = [Context(f"GPU-{n}", "model", "host", (), SERIES) for n in range(cards)]
        self.levels = self.rng.normal(0, 0.015, (cards, 1))
        self.runs = [[] for _ in range(cards)]
        for _ in range(baseline):
            for runs, run in zip(self.runs, self._draw(self._tonight(0)), strict=True):
                runs.append(run)
        first, last = (datetime.fromtimestamp(n * DAY, UTC) for n in (1, baseline))
        self.decisions = [Accept(card="", at=last, first=first, last=last)]

    def alarms(self, slowdowns):
        """Of the next night, for each card."""
        tonight = self._tonight(slowdowns)
        for runs, run in zip(self.runs, self._draw(tonight), strict=True):
            runs.append(run)
        cards = [Card(runs, self.decisions) for runs in self.runs]
        peers, reruns, raised = Peers(cards), None, []
        for number, card in enumerate(cards):
            if (verdict := judge(card, peers)).wants_rerun:
                reruns = reruns or self._draw(tonight, rerun=True)
                self.runs[number].append(reruns[number])
                verdict = judge(Card(self.runs[number], self.decisions), peers)
            raised.append(verdict.exit_status == Exit.SLOWER)
        return np.array(raised)

    def _noise(self, size, shape):
        if self.tails:
            return size * np.sqrt(1 - 2 / self.tails) * self.rng.standard_t(self.tails, shape)
        return self.rng.normal(0, size, shape)

    def _tonight(self, slowdowns):
        self.night += 1
        levels = self.levels + self._noise(0.01, (len(self.runs), len(SERIES)))
        levels[:, 0] += np.log1p(slowdowns)
        return levels

    def _draw(self, levels, rerun=False):
        shape = (*levels.shape, PROCESSES)
        epochs = np.median(self._noise(0.005, (*shape, EPOCHS)), axis=-1)
        logs = levels[..., None] + self._noise(0.015, shape) + epochs
        summaries = np.stack([logs.mean(-1), logs.var(-1, ddof=1)], -1).tolist()
        return [
            Run(
                context,
                Figures(
                    self.night * DAY + rerun,
                    tuple(Reading(*each, PROCESSES, None) for each in cells),
                    rerun=rerun,
                ),
            )
            for context, cells in zip(self.contexts, summaries, strict=True)
        ]


def false_alarms(card_nights, cards, nights=25, **world):
    """For each 1,000 card-nights. An alarm that stands counts again each night."""
    worlds = [World(seed, cards, **world) for seed in range(card_nights // (cards * nights))]
    return 1000 * np.mean([each.alarms(0) for each in worlds for _ in range(nights)])


def nights_to_catch(slowdown, trials, cards, most, **world):
    """How many trials were first caught on each night, or on None. A quarter of a fleet is hit."""
    caught, hit = Counter(), max(1, cards // 4)
    for seed in range(trials // hit):
        each, found = World(seed, cards, **world), np.zeros(hit, int)
        for night in range(1, most + 1):
            raised = each.alarms(slowdown(night) * (np.arange(cards) < hit))[:hit]
            found[raised & (found == 0)] = night
            if found.all():
                break
        caught.update(int(night) or None for night in found)
    return caught


def figures(card_nights, trials, cards, **world):
    def share(slowdown, nights, count):
        caught = nights_to_catch(slowdown, count, cards, nights, **world)
        return 1 - caught[None] / caught.total()

    decay = nights_to_catch(lambda night: 0.003 * night, trials // 4, cards, 60, **world)
    return {
        "false alarms": false_alarms(card_nights, cards, **world),
        "10%": share(lambda night: 0.1, 1, trials),
        "5%": share(lambda night: 0.05, 3, trials),
        "worst decay": max(0.003 * (night or np.inf) for night in decay),
    }
