"""The state of training, in the one layout that every backend loads and reads."""

from dataclasses import dataclass

import numpy as np

from figbench.portable import Array, Stream
from figbench.spec.layers import Parameter
from figbench.spec.workload import Workload


@dataclass(frozen=True)
class State:
    params: list[Array]
    """float32, in the order and shapes of `Workload.parameters`."""
    slots: list[list[Array]]
    """`slots[k][n]` is the optimizer's k-th tensor for parameter n: Adam's first and second
    moments, or SGD's velocity."""
    steps_taken: int


def initial_state(workload: Workload, seed: int) -> State:
    parameters = workload.parameters
    return State(
        params=[_initial(p, Stream("weights", seed, n)) for n, p in enumerate(parameters)],
        # One array can serve every slot, since backends copy a state and never write to it.
        slots=[[np.zeros(p.shape, np.float32) for p in parameters]] * workload.optimizer.slots,
        steps_taken=0,
    )


def _initial(parameter: Parameter, stream: Stream) -> Array:
    values = stream.centred(parameter.spread, *parameter.shape)
    values += np.float32(parameter.centre)
    return values
