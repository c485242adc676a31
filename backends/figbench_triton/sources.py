"""For each kind of source, the launches of its forward and backward pass."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from figbench.spec import layers
from figbench_triton import tiles
from figbench_triton.forms import Arithmetic, Ending, Inlet, Outlet, Rule, Sliding, Tile
from figbench_triton.kernels import optimizer, pools, products
from figbench_triton.launches import Aside, Launch, over_columns, over_tiles

ELEMENTWISE = Tile(1, tiles.ELEMENTS, stages=1)


@dataclass
class Source:
    sliding: Sliding
    inlet: Inlet
    outlet: Outlet
    ending: Ending

    def forward(self) -> list[Launch]:
        raise NotImplementedError

    def backward(self, below: "Source | None", rule: Rule, rates: Tensor) -> list[Launch | Aside]:
        """Starts from `outlet.gradient`."""
        raise NotImplementedError


@dataclass
class MaxPool(Source):
    def __post_init__(self) -> None:
        s = self.sliding
        kind = torch.int8 if s.rows * s.columns < 128 else torch.int32
        self._winners = torch.zeros(
            s.out_pixels * s.channels if self.ending.trains else 1, dtype=kind
        )

    def forward(self) -> list[Launch]:
        s, arguments = self.sliding, (self.inlet, self._winners, self.outlet)
        count = s.out_pixels * s.channels
        return [over_columns(pools.max_pool, count, ELEMENTWISE, *arguments, s, self.ending)]

    def backward(self, below: Source | None, rule: Rule, rates: Tensor) -> list[Launch | Aside]:
        if not (below and below.ending.trains):
            return []
        s = self.sliding
        arguments = (self.outlet.gradient, self._winners, below.outlet, s, below.ending)
        count = s.in_pixels * s.channels
        return [over_columns(pools.max_pool_backward, count, ELEMENTWISE, *arguments)]


class Average(Source):
    def forward(self) -> list[Launch]:
        s = self.sliding
        count, arguments = s.batch * s.channels, (self.inlet.data, self.outlet, s, self.ending)
        tile = tiles.summing(s.height * s.width, count)
        return [over_columns(pools.average, count, tile, *arguments)]

    def backward(self, below: Source | None, rule: Rule, rates: Tensor) -> list[Launch | Aside]:
        if not (below and below.ending.trains):
            return []
        s = self.sliding
        count, arguments = s.batch * s.depth, (self.outlet.gradient, below.outlet, s, below.ending)
        return [over_columns(pools.average_backward, count, ELEMENTWISE, *arguments)]


@dataclass
class Product(Source):
    """A convolution or a dense layer."""

    state: Tensor
    kernel: layers.Parameter
    arithmetic: Arithmetic

    def forward(self) -> list[Launch]:
        s, e, state = self.sliding, self.ending, self.state
        pixels = 4 * s.batch * (e.height // 2) * (e.width // 2) if e.pooled else s.out_pixels
        tile = tiles.product(pixels, s.filters, s.depth, self.arithmetic, split=not e.pooled)
        count = s.out_pixels * s.filters
        parts = _partial_sums(tile, count)
        arguments = (self.inlet, state, parts, self.outlet, s, e, self.arithmetic)
        launches = [over_tiles(products.forward, pixels, s.filters, tile, *arguments)]
        if tile.parts > 1:
            adding, rest = tiles.summing(tile.parts, count), (state, parts, self.outlet, s, e)
            launches.append(over_columns(products.gather_parts, count, adding, *rest))
        return launches

    def backward(self, below: Source | None, rule: Rule, rates: Tensor) -> list[Launch | Aside]:
        s, dz, how = self.sliding, self.outlet.gradient, self.arithmetic
        if below and len(self.kernel.shape) == 2 and tiles.fuses_dense_backward(s):
            tensors = (self.inlet.data, dz, self.state, rates, below.outlet)
            forms, tile = (s, below.ending, rule, how), tiles.dense_backward(s)
            fused = over_tiles(products.dense_backward, s.depth, 1, tile, *tensors, *forms)
            return [fused, Aside(self._constrain())]
        # It comes last because it overwrites the kernel, which the input's gradient reads.
        update = Aside([*self._update(rule, rates), *self._constrain()])
        if not (below and below.ending.trains):
            return [update]
        terms = s.rows * s.columns * s.filters
        tile = tiles.product(s.in_pixels, s.channels, terms, how, split=False)
        arguments = (dz, self.state, below.outlet, s, below.ending, how)
        return [
            over_tiles(products.input_gradient, s.in_pixels, s.channels, tile, *arguments),
            update,
        ]

    def _update(self, rule: Rule, rates: Tensor) -> list[Launch]:
        s, state, how = self.sliding, self.state, self.arithmetic
        tile = tiles.product(s.depth, s.filters, s.out_pixels, how, split=True)
        parts = _partial_sums(tile, s.parameters)
        arguments = (self.inlet, self.outlet.gradient, state, parts, rates, s, rule, how)
        launches = [over_tiles(products.kernel_gradient, s.depth, s.filters, tile, *arguments)]
        if tile.parts > 1:
            adding, rest = (
                tiles.summing(tile.parts, s.parameters),
                (state, parts, rates, s.parameters),
            )
            launches.append(over_columns(optimizer.update, s.parameters, adding, *rest, rule))
        return launches

    def _constrain(self) -> list[Launch]:
        if (limit := self.kernel.max_norm) is None:
            return []
        rows, columns = self.kernel.shape[0], math.prod(self.kernel.shape[1:])
        tile = tiles.column_norms(rows, columns)
        tensors = (self.state, _partial_sums(tile, columns))
        squares = over_columns(optimizer.column_squares, columns, tile, *tensors, rows, columns)
        scale = over_columns(optimizer.constrain, columns, tile, *tensors, limit, rows, columns)
        return [squares, scale] if tile.parts > 1 else [scale]


def _partial_sums(tile: Tile, size: int) -> Tensor:
    return torch.zeros((tile.parts, size) if tile.parts > 1 else 1)
