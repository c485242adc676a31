"""The forward pass alone, from the same kernels."""

import torch

from figbench.backend.interface import Predictor, Serving
from figbench.portable import Array
from figbench_torch import native
from figbench_torch.device import allocator_peak_bytes
from figbench_triton.device import prepare
from figbench_triton.forms import Gathering, Inlet
from figbench_triton.launches import Program
from figbench_triton.network import Network
from figbench_triton.stages import grouped


class TritonPredictor(Predictor):
    """It has one form, whatever the mode."""

    def __init__(self, serving: Serving) -> None:
        workload, batch = serving.workload, serving.workload.batch
        self._device, arithmetic = prepare(serving.platform, serving.precision)
        gathering = Gathering(warped=False, centred=bool(serving.offset.any()))
        with self._device:
            self._pictures = torch.zeros(batch, *workload.input.shape, dtype=torch.uint8)
            in_order = torch.arange(batch, dtype=torch.int32)
            inlet = Inlet(self._pictures, in_order, in_order, torch.as_tensor(serving.offset))
            self._network = Network(grouped(workload.nodes), batch, inlet, gathering, arithmetic)
            self._program = Program([*self._network.forward()], self._device)
        self._run, self.choices = self._program.replayer(), self._program.choices

    def load(self, params: list[Array]) -> None:
        native.assign((held[0] for held in self._network.states), params)

    def predict(self, pictures: Array) -> Array:
        self._pictures.copy_(torch.from_numpy(pictures))
        self._run()
        logits: Array = self._network.last.outlet.data.to("cpu", copy=True).numpy()
        return logits.reshape(len(pictures), -1)

    def allocator_peak_bytes(self) -> int | None:
        return allocator_peak_bytes(self._device)
