"""From a step of the schedule to its loss."""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from figbench.backend.interface import Setup
from figbench.plan.schedule import Schedule
from figbench.plan.warps import source_pixels
from figbench_torch.compiling import fused
from figbench_torch.device import autocast
from figbench_torch.layers import Dropout


def warp_and_scale(offset: Tensor, x: Tensor, warps: Tensor | None = None) -> Tensor:
    """From uint8 to float32, both (batch, height, width, channels)."""
    if warps is not None:
        rows, columns = (torch.arange(n, dtype=torch.int32, device=x.device) for n in x.shape[1:3])
        sources = source_pixels(warps, rows, columns, torch).flatten(1)
        pixels = x.flatten(1, 2)
        x = pixels.gather(1, sources.long()[:, :, None].expand_as(pixels)).view(x.shape)
    return (x - offset) / 255


_warp_and_scale = fused(warp_and_scale)


def losses(logits: Tensor, labels: Tensor) -> Tensor:
    """One for each picture, in float32."""
    logits = logits.float()
    if logits.shape[1] == 1:
        return F.binary_cross_entropy_with_logits(logits[:, 0], labels.float(), reduction="none")
    return F.cross_entropy(logits, labels.long(), reduction="none")


class Network(nn.Module):
    pictures: Tensor
    offset: Tensor

    def __init__(self, setup: Setup, layers: Iterable[nn.Module]) -> None:
        super().__init__()
        self.augmented = setup.workload.augmentation is not None
        self.platform, self.precision = setup.platform, setup.precision
        self.layers = nn.ModuleList(layers)
        self.register_buffer("pictures", torch.as_tensor(setup.dataset.pictures), persistent=False)
        self.register_buffer("offset", torch.as_tensor(setup.dataset.offset), persistent=False)

    def batch(self, indices: Tensor, warps: Tensor) -> Tensor:
        x = self.pictures.index_select(0, indices)
        if self.augmented:
            warped: Tensor = _warp_and_scale(self.offset, x, warps)
            return warped
        return warp_and_scale(self.offset, x)

    def forward(self, step: Schedule) -> Tensor:
        x = self.batch(step.indices, step.warps)
        with autocast(self.platform, self.precision):
            for layer in self.layers:
                x = layer(x, step.keys) if isinstance(layer, Dropout) else layer(x)
        loss: Tensor = (losses(x, step.labels) * step.weights).sum()
        return loss
