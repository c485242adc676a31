"""From a step of the schedule to its loss."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from figbench.data.dataset import Dataset
from figbench.plan.schedule import Schedule
from figbench.plan.warps import source_pixels
from figbench.spec.workload import Node, Workload
from figbench_torch.layers import Dropout, lower


class Network(nn.Module):
    pictures: Tensor
    offset: Tensor

    def __init__(self, workload: Workload, nodes: tuple[Node, ...], dataset: Dataset) -> None:
        super().__init__()
        self.augmented, self.binary = workload.augmentation is not None, workload.binary
        self.layers = nn.ModuleList(map(lower, nodes))
        self.register_buffer("pictures", torch.as_tensor(dataset.pictures), persistent=False)
        self.register_buffer("offset", torch.as_tensor(dataset.offset), persistent=False)

    def batch(self, indices: Tensor, warps: Tensor) -> Tensor:
        """float32 (batch, height, width, channels), gathered from the resident pictures."""
        x = self.pictures.index_select(0, indices)
        if self.augmented:
            rows, columns = (
                torch.arange(n, dtype=torch.int32, device=x.device) for n in x.shape[1:3]
            )
            sources = source_pixels(warps, rows, columns, torch).flatten(1)
            pixels = x.flatten(1, 2)
            x = pixels.gather(1, sources.long()[:, :, None].expand_as(pixels)).view(x.shape)
        return (x - self.offset) / 255

    def forward(self, step: Schedule) -> Tensor:
        x = self.batch(step.indices, step.warps)
        for layer in self.layers:
            x = layer(x, step.keys) if isinstance(layer, Dropout) else layer(x)
        if self.binary:
            losses = F.binary_cross_entropy_with_logits(
                x[:, 0], step.labels.float(), reduction="none"
            )
        else:
            losses = F.cross_entropy(x, step.labels.long(), reduction="none")
        loss: Tensor = (losses * step.weights).sum()
        return loss
