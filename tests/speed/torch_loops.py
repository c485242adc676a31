"""PyTorch as people write it, from the tutorial's loop to an expert's."""

import torch
import torch.nn.functional as F
from torch import nn

from figbench.spec import layers
from figbench.spec.optimizers import Adam
from figbench_torch.device import allocator_peak_bytes
from figbench_torch.graphs import capture
from tests.speed.rival import Rival


class SReLU(nn.Module):
    def __init__(self, shape):
        super().__init__()
        shape = (1, shape[2], *shape[:2]) if len(shape) == 3 else shape
        starts = torch.zeros(shape), torch.rand(shape) / 10, torch.rand(shape) / 10
        self.params = nn.ParameterList([*starts, torch.ones(shape)])

    def forward(self, x):
        t_left, a_left, t_right, a_right = self.params
        t_right = t_left + t_right.abs()
        right = torch.where(x > t_right, t_right + a_right * (x - t_right), x)
        return torch.where(x < t_left, t_left + a_left * (x - t_left), right)


class FlattenChannelsLast(nn.Module):
    def forward(self, x):
        return x.permute(0, 2, 3, 1).flatten(1)


def _module(node, expert):
    shape = node.input_shape
    match layer := node.layer:
        case layers.Conv():
            return nn.Conv2d(shape[2], layer.filters, layer.kernel, layer.stride, _padding(node))
        case layers.MaxPool():
            return nn.MaxPool2d(layer.size, layer.stride, _padding(node))
        case layers.Dense():
            return nn.Linear(shape[0], layer.units)
        case layers.SReLU():
            return SReLU(shape)
        case layers.Dropout():
            return nn.Dropout(layer.rate)
        case layers.GlobalAveragePool():
            return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
        case layers.Flatten():
            return FlattenChannelsLast() if expert else nn.Flatten()
        case layers.ReLU():
            return nn.ReLU()


def _padding(node):
    return [after for _, after in node.layer.window(node.input_shape).padding]


class Loop(Rival):
    def __init__(self, style, workload, platform, precision):
        super().__init__(style, workload, platform, precision)
        expert = style != "loader"
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = (
            precision != "fp32"
        )
        torch.backends.cudnn.benchmark = expert
        self.model = nn.Sequential(*(_module(node, expert) for node in workload.nodes)).to(platform)
        if expert:
            self.model.to(memory_format=torch.channels_last)
        settings, fused = workload.optimizer, expert or None
        params = list(self.model.parameters())
        assert sum(map(torch.numel, params)) == workload.parameter_count
        if isinstance(settings, Adam):
            self.optimizer = torch.optim.Adam(params, fused=fused, capturable=style == "graph")
        else:
            self.optimizer = torch.optim.SGD(params, settings.rate, settings.momentum, fused=fused)
        self.bounded = [p for p, of in zip(params, workload.parameters, strict=True) if of.max_norm]
        if style in ("compiled", "graph"):
            mode = "reduce-overhead" if (style, platform) == ("compiled", "cuda") else None
            self.loss = torch.compile(self.loss, mode=mode, dynamic=False)
            if self.bounded:
                self.constrain = torch.compile(self.constrain, dynamic=False)
        home = platform if expert else "cpu"
        self.x, self.y = (torch.as_tensor(a, device=home) for a in (self.pictures, self.labels))
        self.replay = self._captured() if style == "graph" else None
        if (style, platform) == ("compiled", "cuda"):
            self.step(self.x[: self.batch], self.y[: self.batch])  # it records on a later call
            torch.cuda.reset_peak_memory_stats()

    def loss(self, x, y):
        x = x.permute(0, 3, 1, 2).float() / 255
        if self.workload.augmentation:
            jitter = (torch.rand(len(x), 2, 3, device=x.device) - 0.5) / 5
            grid = F.affine_grid(torch.eye(2, 3, device=x.device) + jitter, x.shape, False)
            x = F.grid_sample(x, grid, "nearest", "border", False)
        narrow = self.precision == "bf16"
        with torch.autocast(self.platform, torch.bfloat16, narrow, cache_enabled=False):
            logits = self.model(x).float()
        if self.workload.binary:
            return F.binary_cross_entropy_with_logits(logits[:, 0], y.float())
        return F.cross_entropy(logits, y)

    @torch.no_grad()
    def constrain(self):
        for weight in self.bounded:
            norm = weight.norm(dim=2 if weight.ndim == 4 else 1, keepdim=True)
            weight.mul_(norm.clamp(max=3) / (norm + 1e-7))

    def step(self, x, y):
        self.optimizer.zero_grad()
        loss = self.loss(x, y)
        loss.backward()
        self.optimizer.step()
        self.constrain()
        return loss

    def epoch(self):
        if self.style == "loader":
            data = torch.utils.data.TensorDataset(self.x, self.y)
            pinned = self.platform == "cuda"
            for x, y in torch.utils.data.DataLoader(data, self.batch, True, pin_memory=pinned):
                self.step(x.to(self.platform), y.to(self.platform)).item()
        elif self.replay:
            for _ in range(self.steps):
                self.replay()
        else:
            for rows in self._order():
                self.step(self.x[rows], self.y[rows])
        torch.get_device_module(self.platform).synchronize()

    def allocator_peak_bytes(self):
        if self.platform == "cuda" and self.style in ("loader", "resident"):
            torch.cuda.reset_peak_memory_stats()  # forgets cuDNN's trials, as `capture` does
            self.epoch()
        return allocator_peak_bytes(torch.device(self.platform))

    def _order(self):
        return torch.randperm(len(self.x), device=self.platform).view(self.steps, self.batch)

    def _captured(self):
        order, position = self._order(), torch.zeros(1, dtype=torch.long, device=self.platform)

        def next_step():
            rows = order[position][0]
            self.step(self.x[rows], self.y[rows])
            position.add_(1).remainder_(self.steps)

        self.held = next_step  # the graph has the addresses of its tensors
        return capture(next_step, rewind=lambda: None)
