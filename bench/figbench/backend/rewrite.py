"""Rewrites of a network that keep its maths and pay in every framework."""

from figbench.spec.layers import MaxPool, ReLU
from figbench.spec.workload import Node, Workload, place


def rewritten(workload: Workload) -> tuple[tuple[Node, ...], tuple[str, ...]]:
    """The nodes to lower, and the names of the rewrites made. Parameters keep their order."""
    layers = list(workload.layers)
    for i in range(len(layers) - 1):
        # The two commute, gradients included, and the pool leaves less for the ReLU to do.
        if isinstance(layers[i], ReLU) and isinstance(layers[i + 1], MaxPool):
            layers[i], layers[i + 1] = layers[i + 1], layers[i]
    made = ("relu-after-pool",) if tuple(layers) != workload.layers else ()
    return place(layers, workload.input.shape), made
