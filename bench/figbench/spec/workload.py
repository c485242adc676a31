"""A whole workload, and the chain of shapes that follows from it."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from figbench.spec.layers import (
    Count,
    Dropout,
    Extent,
    Layer,
    Parameter,
    Settings,
    Shape,
    shape_text,
)
from figbench.spec.optimizers import Optimizer

MAX_PARAMETERS = 500_000_000
MAX_DATA_BYTES = 8 * 2**30
MAX_BATCH_VALUES = 2**31 - 1  # dropout masks index a batch's activations in int32

Share = Annotated[float, Meta(ge=0, lt=1)]
Accuracy = Annotated[float, Meta(ge=0, le=1)]


class Input(Settings, frozen=True):
    shape: tuple[Extent, Extent, Extent]
    subtract_mean: bool = False


class Data(Settings, frozen=True):
    train: Count
    validation: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    generator: Literal["figtab", "textures"] = "textures"
    fit: Literal["stretch", "crop"] = "stretch"


class Augmentation(Settings, frozen=True):
    rotation_degrees: Annotated[float, Meta(ge=0, le=180)] = 0.0
    shift: Share = 0.0
    shear_radians: Share = 0.0
    zoom: Share = 0.0
    flip: bool = False


class Monitor(Settings, frozen=True):
    min_accuracy: Accuracy = 0.99
    max_gap: Accuracy = 0.02


@dataclass(frozen=True)
class Node:
    """A layer in its place in a network."""

    layer: Layer
    input_shape: Shape
    output_shape: Shape
    parameters: tuple[Parameter, ...]
    dropouts_before: int
    """For a dropout layer, which of a step's keys and masks is its own."""


class Workload(Settings, frozen=True, kw_only=True):
    format: Literal[1] = 1
    name: Annotated[str, Meta(pattern=r"^\w[\w .+-]*$(?!\n)", max_length=64)]
    description: str = ""
    batch: Count
    large_batch: Count | None = None
    epochs: Count = 1
    input: Input
    data: Data
    layers: Annotated[tuple[Layer, ...], Meta(min_length=1, max_length=256)]
    optimizer: Optimizer
    augmentation: Augmentation | None = None
    monitor: Monitor = Monitor()

    def __post_init__(self) -> None:
        self._require_trainable_classifier()
        self._require_within_limits()

    @property
    def nodes(self) -> tuple[Node, ...]:
        return place(self.layers, self.input.shape)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(parameter for node in self.nodes for parameter in node.parameters)

    @property
    def parameter_count(self) -> int:
        return sum(parameter.size for parameter in self.parameters)

    @property
    def dropouts(self) -> tuple[Node, ...]:
        return tuple(node for node in self.nodes if isinstance(node.layer, Dropout))

    @property
    def binary(self) -> bool:
        """Whether the loss is binary cross-entropy of a single logit."""
        return self.nodes[-1].output_shape == (1,)

    @property
    def classes(self) -> int:
        return max(2, self.nodes[-1].output_shape[0])

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.data.train / self.batch)

    @property
    def digest(self) -> str:
        """Of what a step computes. The batch size is a field of its own in a result."""
        data = (self.data.generator, self.data.train)
        maths = (self.input, data, self.layers, self.optimizer, self.augmentation)
        return hashlib.sha256(msgspec.json.encode(maths, order="sorted")).hexdigest()

    def without_dropout(self) -> "Workload":
        layers = (Dropout(0.0) if isinstance(layer, Dropout) else layer for layer in self.layers)
        return replace(self, layers=tuple(layers))

    def for_inference(self, batch: int) -> "Workload":
        layers = tuple(layer for layer in self.layers if not isinstance(layer, Dropout))
        data = replace(self.data, train=max(batch, self.data.train), validation=0)
        return replace(self, layers=layers, batch=batch, data=data)

    def _require_trainable_classifier(self) -> None:
        output = self.nodes[-1].output_shape
        if len(output) != 1:
            raise ValueError(
                f"layer {len(self.layers)} ({self.layers[-1].kind}): expected the last layer to "
                f"give one value a class, got {shape_text(output)}"
            )
        if not self.parameters:
            raise ValueError("layers: expected at least one layer with parameters")
        if self.data.generator == "figtab":
            height, width, channels = self.input.shape
            if height != width or height % 3 or height < 24 or channels != 3 or self.classes != 10:
                raise ValueError(
                    "data.generator: 'figtab' expects 10 classes and a square colour input whose "
                    f"side is a multiple of 3 from 24 up, got {self.classes} classes and "
                    f"{shape_text(self.input.shape)}"
                )

    def _require_within_limits(self) -> None:
        picture = math.prod(self.input.shape)
        widest = max(picture, *(math.prod(node.output_shape) for node in self.nodes))
        pictures = self.data.train + self.data.validation
        for what, value, limit in (
            ("parameters", self.parameter_count, MAX_PARAMETERS),
            ("bytes of pictures", pictures * picture, MAX_DATA_BYTES),
            ("pictures a batch (the whole training set)", self.batch, self.data.train),
            ("values in one layer's batch", self.batch * widest, MAX_BATCH_VALUES),
        ):
            if value > limit:
                raise ValueError(f"expected at most {limit:,} {what}, got {value:,}")


def place(layers: Iterable[Layer], shape: Shape) -> tuple[Node, ...]:
    """Chain layers from an input shape. Raises ValueError naming the first that does not fit."""
    nodes = []
    dropouts = 0
    for number, layer in enumerate(layers, start=1):
        try:
            output = layer.output_shape(shape)
        except ValueError as error:
            raise ValueError(f"layer {number} ({layer.kind}): {error}") from None
        nodes.append(Node(layer, shape, output, layer.parameters(shape), dropouts))
        dropouts += isinstance(layer, Dropout)
        shape = output
    return tuple(nodes)
