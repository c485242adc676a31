"""A convolution's gradients in Winograd's form, for a CPU."""

import torch
import torch.nn.functional as F
from torch import Tensor

from figbench.backend.winograd import Arrays, Matrix, Tiling
from figbench.spec.workload import Node
from figbench_torch.compiling import fused


def _pad(x: Tensor, edges: list[tuple[int, int]]) -> Tensor:
    return F.pad(x, [each for pair in reversed(edges) for each in pair])


def _combine(matrix: Matrix, terms: list[Tensor], axis: int) -> Tensor:
    """Inductor makes all the rows in one loop, which reads each term once."""
    rows = []
    for row in matrix:
        (weight, total), *others = (pair for pair in zip(row, terms, strict=True) if pair[0])
        total = total * weight
        for weight, term in others:
            total = total.add(term, alpha=weight)
        rows.append(total)
    return torch.stack(rows, axis)


_tiles = fused(lambda tiling, x, dy: (tiling.input_tiles(x), tiling.output_tiles(dy)))
_write_input_gradient = fused(lambda tiling, tiles, dx: dx.copy_(tiling.input_gradient(tiles)))


class Gradients:
    def __init__(self, node: Node, batch: int) -> None:
        self._tiling = Tiling(node, batch, Arrays(_pad, _combine))
        self._from_kernel = torch.tensor(self._tiling.from_kernel, dtype=torch.float32)

    def __call__(self, x: Tensor, kernel: Tensor, dy: Tensor) -> tuple[Tensor, Tensor]:
        """Of the input and of the kernel."""
        tiling, (filters, channels, *size) = self._tiling, kernel.shape
        points = torch.tensordot(self._from_kernel, kernel.flatten(2), ([1], [2]))
        dx, d_points = x.new_empty(x.shape), torch.zeros_like(points)
        parts = (each.split(tiling.pictures_at_once) for each in (x.detach(), dy.contiguous(), dx))
        for x_part, dy_part, dx_part in zip(*parts, strict=True):
            x_tiles, dy_tiles = _tiles(tiling, x_part, dy_part)
            d_points.baddbmm_(dy_tiles.mT, x_tiles)
            _write_input_gradient(tiling, dy_tiles @ points, dx_part)
        d_kernel = torch.tensordot(d_points, self._from_kernel, ([0], [0]))
        return dx, d_kernel.view(filters, channels, *size)
