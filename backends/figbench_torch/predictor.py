"""The forward pass: eager in stock mode, and otherwise compiled as the training step is."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from figbench.backend.interface import Predictor, Serving
from figbench.backend.rewrite import SUBSAMPLE, rewritten
from figbench.portable import Array
from figbench_torch import cpu_layers, device, graphs, layers, native
from figbench_torch.compiling import compiled
from figbench_torch.network import warp_and_scale


class TorchPredictor(Predictor):
    def __init__(self, serving: Serving) -> None:
        self._serving, workload, tuned = serving, serving.workload, serving.mode == "tuned"
        prepare = device.prepare_tuned if tuned else device.prepare
        self._device = prepare(serving.platform, serving.precision)
        nodes, rewrites = rewritten(workload, only=None if tuned else SUBSAMPLE)
        with self._device:
            self._offset = torch.as_tensor(serving.offset)
            self._pictures = torch.zeros(workload.batch, *workload.input.shape, dtype=torch.uint8)
            self._logits = torch.zeros(workload.batch, *nodes[-1].output_shape)
            by_parts = partial(cpu_layers.lower_forward, batch=workload.batch)
            lower = by_parts if serving.platform == "cpu" else layers.lower
            self._model = nn.Sequential(*map(lower, nodes)) if tuned else native.sequential(nodes)
        self._model.requires_grad_(False)
        self._view = layers.keras_view if tuned else native.keras_view
        self._run: Callable[[], None] = self._forward
        how = (*rewrites, *cpu_layers.choices(self._model.children()), "compiled-elementwise")
        self.choices = how if tuned else (*rewrites, "eager")
        if tuned and serving.platform == "cuda":
            self._run = graphs.capture(compiled(self._forward), rewind=lambda: None)
            self.choices = (*rewrites, "compiled-forward", "cuda-graph")

    def load(self, params: list[Array]) -> None:
        native.assign(map(self._view, self._model.parameters()), params)

    def predict(self, pictures: Array) -> Array:
        self._pictures.copy_(torch.from_numpy(pictures))
        self._run()
        return self._logits.to("cpu", copy=True).numpy()

    def allocator_peak_bytes(self) -> int | None:
        return device.allocator_peak_bytes(self._device)

    def _forward(self) -> None:
        serving, x = self._serving, warp_and_scale(self._offset, self._pictures)
        with device.autocast(serving.platform, serving.precision):
            logits: Tensor = self._model(x if serving.mode == "tuned" else x.permute(0, 3, 1, 2))
        self._logits.copy_(logits)
