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
from figbench_triton.tuning import fastest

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
        return fastest(
            tiles.elementwise(),
            lambda tile: [over_columns(pools.max_pool, count, tile, *arguments, s, self.ending)],
        )

    def backward(self, below: Source | None, rule: Rule, rates: Tensor) -> list[Launch | Aside]:
        if not (below and below.ending.trains):
            return []
        s = self.sliding
        arguments = (self.outlet.gradient, self._winners, below.outlet, s, below.ending)
        count = s.batch * s.cells_down * s.cells_across * s.channels
        return [
            *fastest(
                tiles.pool_cells(s),
                lambda tile: [over_columns(pools.max_pool_backward, count, tile, *arguments)],
            )
        ]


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
        count = s.out_pixels * s.filters

        def launches_for(tile: Tile) -> list[Launch]:
            parts = _partial_sums(tile, count)
            arguments = (self.inlet, state, parts, self.outlet, s, e, self.arithmetic)
            launches = [over_tiles(products.forward, pixels, s.filters, tile, *arguments)]
            if tile.parts > 1:
                adding, rest = tiles.summing(tile.parts, count), (state, parts, self.outlet, s, e)
                launches.append(over_columns(products.gather_parts, count, adding, *rest))
            return launches

        ways = tiles.product(pixels, s.filters, s.depth, self.arithmetic, split=not e.pooled)
        return fastest(ways, launches_for)

    def backward(self, below: Source | None, rule: Rule, rates: Tensor) -> list[Launch | Aside]:
        if below and len(self.kernel.shape) == 2 and tiles.fuses_dense_backward(self.sliding):
            return [*self._in_one_pass(below, rule, rates), Aside(self._constrain())]
        # It comes last because it overwrites the kernel, which the input's gradient reads.
        update = Aside([*self._update(rule, rates), *self._constrain()])
        return [*self._input_gradient(below), update] if below and below.ending.trains else [update]

    def _in_one_pass(self, below: Source, rule: Rule, rates: Tensor) -> list[Launch]:
        s = self.sliding
        tensors = (self.inlet.data, self.outlet.gradient, self.state, rates, below.outlet)
        arguments = (*tensors, s, below.ending, rule, self.arithmetic)
        return fastest(
            tiles.dense_backward(s),
            lambda tile: [over_tiles(products.dense_backward, s.depth, 1, tile, *arguments)],
        )

    def _input_gradient(self, below: Source) -> list[Launch]:
        s, how = self.sliding, self.arithmetic
        sides = s.in_pixels, s.channels
        arguments = (self.outlet.gradient, self.state, below.outlet, s, below.ending, how)
        return fastest(
            tiles.product(*sides, s.rows * s.columns * s.filters, how, split=False),
            lambda tile: [over_tiles(products.input_gradient, *sides, tile, *arguments)],
        )

    def _update(self, rule: Rule, rates: Tensor) -> list[Launch]:
        s, state, how = self.sliding, self.state, self.arithmetic

        def launches_for(tile: Tile) -> list[Launch]:
            parts = _partial_sums(tile, s.parameters)
            arguments = (self.inlet, self.outlet.gradient, state, parts, rates, s, rule, how)
            launches = [over_tiles(products.kernel_gradient, s.depth, s.filters, tile, *arguments)]
            if tile.parts > 1:
                adding = tiles.summing(tile.parts, s.parameters)
                rest = (state, parts, rates, s.parameters, rule)
                launches.append(over_columns(optimizer.update, s.parameters, adding, *rest))
            return launches

        ways = tiles.product(s.depth, s.filters, s.out_pixels, how, split=True)
        return fastest(ways, launches_for)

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
