"""What kernels are told. They are compiled for the dataclasses, and given the tuples' pointers."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from figbench.backend.interface import Precision
from figbench.plan.masks import drop_below
from figbench.spec import layers
from figbench.spec.optimizers import Adam, Optimizer
from figbench.spec.workload import Node
from figbench_triton.stages import Stage, as_picture


class Inlet(NamedTuple):
    """A stage's input: the last stage's output, or the pictures and how to gather them."""

    data: Any
    indices: Any
    warps: Any
    offset: Any


class Outlet(NamedTuple):
    """A stage's output, and what it keeps for the way back."""

    data: Any
    unactivated: Any
    winner: Any
    srelu: Any
    """(1 + slots, 4, features)."""
    key: Any
    gradient: Any
    """Of the source's output. Places that a fused pool never sees stay zero."""


@dataclass(frozen=True)
class Gathering:
    warped: bool
    centred: bool


@dataclass(frozen=True)
class Sliding:
    """A window over NHWC pictures. A dense layer is a 1x1 window over a 1x1 picture."""

    batch: int
    height: int
    width: int
    channels: int
    out_height: int
    out_width: int
    filters: int
    rows: int
    columns: int
    row_step: int
    column_step: int
    top: int
    left: int
    padded: bool
    gathering: Gathering | None

    @classmethod
    def of(cls, node: Node, batch: int, gathering: Gathering | None = None) -> "Sliding":
        shape, layer = as_picture(node.input_shape), node.layer
        if not isinstance(layer, layers.Conv | layers.MaxPool):
            layer = layers.MaxPool(size=shape[:2])
        window = layer.window(shape)
        (top, bottom), (left, right) = window.padding
        (height, width, channels), filters = shape, as_picture(node.output_shape)[2]
        sizes = (height, width, channels, *window.output, filters, *window.size, *window.stride)
        return cls(batch, *sizes, top, left, bool(bottom or right), gathering)

    @property
    def depth(self) -> int:
        """The values under one window."""
        return self.rows * self.columns * self.channels

    @property
    def in_pixels(self) -> int:
        return self.batch * self.height * self.width

    @property
    def out_pixels(self) -> int:
        return self.batch * self.out_height * self.out_width

    @property
    def cells_down(self) -> int:
        """Cut into cells as large as the stride, the padded input has this many rows of them."""
        return math.ceil((self.top + self.height) / self.row_step)

    @property
    def cells_across(self) -> int:
        return math.ceil((self.left + self.width) / self.column_step)

    @property
    def parameters(self) -> int:
        """Of a product, whose kernel and bias lie together."""
        return (self.depth + 1) * self.filters


@dataclass(frozen=True)
class Ending:
    """The layers that ride on a stage's source, whose output has this height, width and depth."""

    height: int
    width: int
    channels: int
    relu: bool
    srelu: bool
    pooled: bool
    drop_below: int
    keep_scale: float
    trains: bool
    """Whether a gradient will come back."""

    @classmethod
    def of(cls, stage: Stage, trains: bool) -> "Ending":
        height, width, channels = as_picture(stage.source.output_shape)
        activation = stage.activation and stage.activation.layer
        rate = getattr(stage.dropout and stage.dropout.layer, "rate", 0.0)
        kinds = isinstance(activation, layers.ReLU), isinstance(activation, layers.SReLU)
        dropping = drop_below(rate), 1 / (1 - rate)
        return cls(height, width, channels, *kinds, bool(stage.pool), *dropping, trains)

    @property
    def features(self) -> int:
        return math.prod((self.height, self.width, self.channels))


@dataclass(frozen=True)
class Rule:
    """What of the optimizer is the same at every step."""

    adam: bool
    first_decay: float
    second_decay: float = 0.0
    epsilon: float = 0.0

    @classmethod
    def of(cls, settings: Optimizer) -> "Rule":
        if isinstance(settings, Adam):
            return cls(True, settings.beta1, settings.beta2, settings.epsilon)
        return cls(False, settings.momentum)


@dataclass(frozen=True)
class Arithmetic:
    products: str
    """Triton's name for their precision."""
    narrow: bool
    """Whether operands are bfloat16."""
    interpreted: bool

    @classmethod
    def of(cls, precision: Precision, interpreted: bool) -> "Arithmetic":
        return cls("tf32" if precision == "tf32" else "ieee", precision == "bf16", interpreted)


@dataclass(frozen=True)
class Tile:
    """One program's share of a product or a sum: rows x columns, `depth` terms at a time."""

    rows: int
    columns: int
    depth: int = 1
    parts: int = 1
    """How many programs share the terms, each leaving a partial sum."""
    span: int = 0
    """The terms of one part."""
    warps: int = 4
    stages: int = 3
    chained: bool = False
    """Whether its launch overlaps the kernel before it (programmatic dependent launch)."""
