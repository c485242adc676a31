"""Grouping a network's layers into stages, each of which one kernel computes."""

from dataclasses import dataclass, replace

from figbench.spec import layers
from figbench.spec.workload import Node

FUSED_POOL = layers.MaxPool(size=2)


@dataclass(frozen=True)
class Stage:
    """A source, and the layers that ride on it in this order."""

    source: Node
    """A convolution, a dense layer or a pool."""
    activation: Node | None = None
    pool: Node | None = None
    dropout: Node | None = None

    @property
    def nodes(self) -> list[Node]:
        return [node for node in (self.source, self.activation, self.pool, self.dropout) if node]

    @property
    def trainable(self) -> bool:
        return any(node.parameters for node in self.nodes)

    def with_next(self, node: Node) -> "Stage | None":
        """None if the layer cannot ride on this stage."""
        if self.dropout:
            return None
        match node.layer:
            case layers.Dropout():
                return replace(self, dropout=node)
            case layers.ReLU() | layers.SReLU() if not (self.activation or self.pool):
                return replace(self, activation=node)
            case layers.MaxPool() if node.layer == FUSED_POOL and not self.pool:
                is_conv = isinstance(self.source.layer, layers.Conv)
                return replace(self, pool=node) if is_conv else None
        return None


def copying(shape: layers.Shape) -> Stage:
    """A stage that only passes its input on, as a pool of one place."""
    picture = as_picture(shape)
    return Stage(Node(layers.MaxPool(size=1), picture, picture, (), 0))


def as_picture(shape: layers.Shape) -> layers.Shape:
    return shape if len(shape) == 3 else (1, 1, *shape)


def grouped(nodes: tuple[Node, ...]) -> list[Stage]:
    # Only a convolution or a pool can gather and augment pictures for itself.
    reads_pictures = isinstance(nodes[0].layer, layers.Conv | layers.MaxPool)
    stages = [] if reads_pictures else [copying(nodes[0].input_shape)]
    for node in nodes:
        if isinstance(node.layer, layers.Flatten):
            continue  # NHWC is already in that order
        if stages and (longer := stages[-1].with_next(node)):
            stages[-1] = longer
        else:
            stages.append(copying(node.input_shape).with_next(node) or Stage(node))
    return stages
