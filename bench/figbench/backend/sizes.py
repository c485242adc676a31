"""When a layer has enough work in a step to repay the extra calls of a hand-written form."""

import math

from figbench.spec.layers import Dense
from figbench.spec.workload import Node

LEAST_VALUES = 2**19
LEAST_WEIGHTS = 2**17


def is_large(node: Node, batch: int) -> bool:
    if isinstance(node.layer, Dense):
        return node.parameters[0].size >= LEAST_WEIGHTS
    return batch * max(map(math.prod, (node.input_shape, node.output_shape))) >= LEAST_VALUES
