"""The layer types: their settings, output shapes, parameters and arithmetic."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict, force_setattr

Shape = tuple[int, ...]
"""One sample's shape: (height, width, channels), or (features,) once flat."""

Count = Annotated[int, Meta(ge=1, le=1_000_000)]
Extent = Annotated[int, Meta(ge=1, le=1024)]
# Not tuple[Extent, Extent]: in a union with a bounded int, that corrupts msgspec 0.23's memory.
Pair = Extent | Annotated[tuple[Extent, ...], Meta(min_length=2, max_length=2)]
Padding = Literal["valid", "same"]
MaxNorm = Annotated[float, Meta(gt=0, le=1e6)]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of a workload file."""


@dataclass(frozen=True)
class Parameter:
    """A trainable tensor in Keras's layout. It starts uniform in `centre` ± `spread`."""

    name: str
    shape: Shape
    centre: float = 0.0
    spread: float = 0.0
    max_norm: float | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Window:
    """How a convolution or pool slides over a picture. Each field is (rows, columns)."""

    size: tuple[int, int]
    stride: tuple[int, int]
    padding: tuple[tuple[int, int], tuple[int, int]]
    output: tuple[int, int]


class BaseLayer(Settings, frozen=True, tag_field="type"):
    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    def output_shape(self, shape: Shape) -> Shape:
        """Raises ValueError, saying what was expected, if the input does not fit."""
        return shape

    def parameters(self, shape: Shape) -> tuple[Parameter, ...]:
        return ()

    def multiply_adds(self, shape: Shape) -> int:
        """Of one sample's forward pass, counting matrix products only."""
        return 0


class Conv(BaseLayer, frozen=True, tag="conv"):
    filters: Count
    kernel: Pair
    stride: Pair = 1
    padding: Padding = "valid"
    max_norm: MaxNorm | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "kernel", _pair(self.kernel))
        force_setattr(self, "stride", _pair(self.stride))

    def window(self, shape: Shape) -> Window:
        return _slide(shape, _pair(self.kernel), _pair(self.stride), self.padding)

    def output_shape(self, shape: Shape) -> Shape:
        return (*self.window(shape).output, self.filters)

    def parameters(self, shape: Shape) -> tuple[Parameter, ...]:
        return _kernel_and_bias((*_pair(self.kernel), shape[2], self.filters), self.max_norm)

    def multiply_adds(self, shape: Shape) -> int:
        return math.prod(self.output_shape(shape)) * math.prod(_pair(self.kernel)) * shape[2]


class Dense(BaseLayer, frozen=True, tag="dense"):
    units: Count
    max_norm: MaxNorm | None = None

    def output_shape(self, shape: Shape) -> Shape:
        if len(shape) != 1:
            raise ValueError(
                f"expected a flat input, got {shape_text(shape)}; "
                "put a flatten or global_average_pool layer before it"
            )
        return (self.units,)

    def parameters(self, shape: Shape) -> tuple[Parameter, ...]:
        return _kernel_and_bias((shape[0], self.units), self.max_norm)

    def multiply_adds(self, shape: Shape) -> int:
        return shape[0] * self.units


class ReLU(BaseLayer, frozen=True, tag="relu"):
    pass


class SReLU(BaseLayer, frozen=True, tag="srelu"):
    def parameters(self, shape: Shape) -> tuple[Parameter, ...]:
        spread = math.sqrt(3 / math.sqrt(math.prod(shape)))
        return (
            Parameter("t_left", shape),
            Parameter("a_left", shape, spread=spread),
            Parameter("t_right", shape, spread=spread),
            Parameter("a_right", shape, centre=1.0),
        )


class MaxPool(BaseLayer, frozen=True, tag="max_pool"):
    size: Pair = 2
    stride: Pair | None = None
    padding: Padding = "valid"

    def __post_init__(self) -> None:
        force_setattr(self, "size", _pair(self.size))
        force_setattr(self, "stride", _pair(self.stride or self.size))

    def window(self, shape: Shape) -> Window:
        return _slide(shape, _pair(self.size), _pair(self.stride or self.size), self.padding)

    def output_shape(self, shape: Shape) -> Shape:
        return (*self.window(shape).output, shape[2])


class GlobalAveragePool(BaseLayer, frozen=True, tag="global_average_pool"):
    def output_shape(self, shape: Shape) -> Shape:
        _require_picture(shape)
        return (shape[2],)


class Flatten(BaseLayer, frozen=True, tag="flatten"):
    def output_shape(self, shape: Shape) -> Shape:
        return (math.prod(shape),)


class Dropout(BaseLayer, frozen=True, tag="dropout"):
    rate: Annotated[float, Meta(ge=0, lt=1)]


Layer = Conv | Dense | ReLU | SReLU | MaxPool | GlobalAveragePool | Flatten | Dropout


def shape_text(shape: Shape) -> str:
    return "x".join(map(str, shape))


def _pair(value: Pair) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else (value[0], value[1])


def _require_picture(shape: Shape) -> None:
    if len(shape) != 3:
        raise ValueError(f"expected a picture, but its input is already flat ({shape[0]} values)")


def _slide(shape: Shape, size: tuple[int, int], stride: tuple[int, int], mode: Padding) -> Window:
    _require_picture(shape)

    def along(axis: int) -> tuple[tuple[int, int], int]:
        length, reach, step = shape[axis], size[axis], stride[axis]
        if mode == "valid":
            return (0, 0), (length - reach) // step + 1
        output = math.ceil(length / step)
        # As in TensorFlow and XLA, an odd pixel of padding goes at the end.
        total = max((output - 1) * step + reach - length, 0)
        return (total // 2, total - total // 2), output

    (row_padding, rows), (column_padding, columns) = along(0), along(1)
    if min(rows, columns) < 1:
        raise ValueError(
            f"expected an input of at least {shape_text(size)}, got {shape_text(shape[:2])}"
        )
    return Window(size, stride, (row_padding, column_padding), (rows, columns))


def _kernel_and_bias(shape: Shape, max_norm: float | None) -> tuple[Parameter, ...]:
    *window, inputs, outputs = shape
    glorot = math.sqrt(6 / (math.prod(window) * (inputs + outputs)))
    return Parameter("kernel", shape, spread=glorot, max_norm=max_norm), Parameter(
        "bias", (outputs,)
    )


def settings_text(table: Settings) -> str:
    return ", ".join(
        name
        if value is True
        else f"{name} {shape_text(value) if isinstance(value, tuple) else value}"
        for name, value in asdict(table).items()
        if value
    )
