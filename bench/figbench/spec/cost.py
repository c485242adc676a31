"""The arithmetic and memory traffic that a training step cannot avoid."""

from figbench.spec.workload import Workload


def layer_flops(workload: Workload) -> list[int]:
    """Each layer's FLOPs in matrix products, forward and backward, for one batch."""
    flops = []
    trainable_below = False
    for node in workload.nodes:
        # The gradient of a layer's input is needed only if something below it is trained.
        products = 3 if trainable_below else 2
        flops.append(2 * products * workload.batch * node.layer.multiply_adds(node.input_shape))
        trainable_below |= bool(node.parameters)
    return flops


def step_flops(workload: Workload) -> int:
    return sum(layer_flops(workload))


def step_bytes(workload: Workload) -> int:
    """One forward read of the weights, then weights and optimizer state read and written once."""
    return 4 * workload.parameter_count * (1 + 2 * (1 + workload.optimizer.slots))


def nominal_step_seconds(workload: Workload) -> float:
    """A step on an imagined small CPU. It orders and sizes work, and is never reported."""
    return 1e-3 + step_flops(workload) / 150e9 + step_bytes(workload) / 20e9
