"""What would go wrong only on a card, looked for in Triton's interpreter."""

from contextlib import contextmanager
from unittest import mock

import numpy as np

from figbench.check.evidence import take
from tests.support.checking import evidence
from tests.support.specs import plan_and_data


def _one_step(target, workload, arrange=lambda program: None):
    plan, _ = plan_and_data(workload)
    trainer = target.open(workload)
    arrange(trainer._step.program)
    return take(trainer, plan.initial_state(), plan.epoch(0).select([-1]))


def evidence_with_tiles(target, workload, nth):
    """With the nth of the tiles that a card would choose among, or the last of fewer."""
    from figbench_triton import tiles, tuning

    with (
        mock.patch.object(tuning, "choose", side_effect=lambda ways, _: ways[: nth + 1][-1]),
        mock.patch.object(tiles, "_WITHOUT", tiles._WITH_MATRIX_UNITS),  # for fp32's tight bounds
    ):
        return evidence(target, workload)


def tiles_chosen(cache, trials):
    """For each (card, work, milliseconds of three tiles), the winner and how many were timed."""
    import torch
    import triton

    from figbench_triton import tuning
    from figbench_triton.forms import Tile

    tiles, outcomes = [Tile(rows, 16) for rows in (16, 32, 64)], []
    for card, work, milliseconds in trials:
        times = [time or triton.OutOfResources(2, 1, "shared memory") for time in milliseconds]
        with (
            triton.knobs.cache.scope(),
            mock.patch.object(torch, "get_default_device", return_value=torch.device("cuda")),
            mock.patch.object(torch.cuda, "get_device_name", return_value=card),
            mock.patch.object(torch.cuda, "synchronize"),
            mock.patch.object(tuning, "do_bench_cudagraph", side_effect=times) as timer,
        ):
            triton.knobs.cache.dir = str(cache)
            best = tuning.choose(tiles, mock.Mock(return_value=[mock.Mock(signature=work)]))
        outcomes.append((tiles.index(best), timer.call_count))
    return outcomes


def kernels_of(target, workload):
    """Their names, with a star if several programs share a sum."""
    launches = target.open(workload)._step.program.launches
    return [each.kernel.fn.__name__ + "*" * (each.tile.parts > 1) for each in launches]


def with_asides_early_and_late(target, workload):
    """A card may run a side stream at any time until the step ends."""
    from figbench_triton.launches import Aside

    def postpone(program):
        asides = [part for part in program._parts if isinstance(part, Aside)]
        program._parts = [part for part in program._parts if not isinstance(part, Aside)]
        program._parts += reversed(asides)

    return [vars(_one_step(target, workload, *how)[1]) for how in ((), (postpone,))]


def memory_faults(target, workload, spoil=lambda program: None):
    """Reads and writes outside a launch's tensors, and writes that another program could see."""
    from figbench_triton.launches import Launch

    faults, launch = set(), Launch.__call__

    def watched(self):
        with _accesses() as accesses:
            launch(self)
        name = self.kernel.fn.__name__
        if any(_outside(addresses, self.arguments) for _, _, addresses in accesses):
            faults.add(f"{name} goes out of bounds")
        if _programs_meet(accesses):
            faults.add(f"{name} has a race between programs")

    with mock.patch.object(Launch, "__call__", watched):
        _one_step(target, workload, spoil)
    return sorted(faults)


def shorten_a_tensor(program):
    import torch

    from figbench_triton.launches import Launch

    first = program._parts[0]
    table, position, line, width = first.arguments
    arguments = (table, position, torch.as_strided(line, (width - 1,), (1,)), width)
    program._parts[0] = Launch(first.kernel, first.grid, arguments, first.tile)


def launch_twice_over(program):
    from figbench_triton.launches import Launch

    second = program._parts[1]
    grid = (*second.grid[:2], 2)
    program._parts[1] = Launch(second.kernel, grid, second.arguments, second.tile)


@contextmanager
def _accesses():
    """A list of (program, whether it wrote, addresses)."""
    from triton.runtime.interpreter import InterpreterBuilder as Builder

    accesses, load, store = [], Builder.create_masked_load, Builder.create_masked_store

    def note(builder, wrote, pointers, mask):
        accesses.append((builder.grid_idx, wrote, pointers.data[mask.data.astype(bool)]))

    def noted_load(builder, pointers, mask, *rest):
        note(builder, False, pointers, mask)
        return load(builder, pointers, mask, *rest)

    def noted_store(builder, pointers, value, mask, *rest):
        note(builder, True, pointers, mask)
        return store(builder, pointers, value, mask, *rest)

    with mock.patch.multiple(
        Builder, create_masked_load=noted_load, create_masked_store=noted_store
    ):
        yield accesses


def _outside(addresses, arguments):
    """Whether one access strays from the one tensor that it is meant for."""
    import torch
    from torch.utils._pytree import tree_leaves

    return addresses.size and not any(
        each.data_ptr() <= addresses.min() and addresses.max() < each.data_ptr() + each.nbytes
        for each in tree_leaves(arguments)
        if torch.is_tensor(each)
    )


def _programs_meet(accesses):
    touched = {}
    for program, _, addresses in accesses:
        touched.setdefault(program, []).append(addresses)
    each_once = np.concatenate([np.unique(np.concatenate(own)) for own in touched.values()])
    addresses, programs = np.unique(each_once, return_counts=True)
    written = np.concatenate([addresses for _, wrote, addresses in accesses if wrote])
    return np.isin(addresses[programs > 1], written).any()


def built(workload, precision, capability):
    from scripts.build_kernels import build

    return [each._asdict() for each in build(workload, precision, capability)]


def after_diverging(target, workload):
    """One step from the start, on a fresh trainer and on one that has just computed NaNs."""
    plan, _ = plan_and_data(workload)
    trainer, step, ruined = target.open(workload), plan.epoch(0).select([-1]), plan.initial_state()
    for param in ruined.params:
        param[:] = np.nan
    loss, _ = take(trainer, ruined, step)
    return (
        loss,
        vars(take(trainer, plan.initial_state(), step)[1]),
        vars(_one_step(target, workload)[1]),
    )
