"""Single operations for the probes. The convolution is ours, so that its precision is measured."""

from torch import Tensor

from figbench.spec.layers import Conv
from figbench.spec.workload import place
from figbench_torch.operations import TorchOperations
from figbench_triton.device import prepare
from figbench_triton.forms import Inlet
from figbench_triton.launches import Program
from figbench_triton.network import Network
from figbench_triton.stages import grouped


class TritonOperations(TorchOperations):
    def prepare(self) -> None:
        prepare(self._platform, self._precision)

    def convolve(self, x: Tensor, kernel: Tensor) -> Tensor:
        device, arithmetic = prepare(self._platform, self._precision)
        rows, columns, _, filters = kernel.shape
        nodes = place([Conv(filters, (rows, columns))], tuple(x.shape[1:]))
        with device:
            network = Network(grouped(nodes), len(x), Inlet(x, x, x, x), None, arithmetic)
            network.states[0][0].copy_(kernel)
            Program([*network.forward()], device)()
        y: Tensor = network.last.outlet.data
        return y.view(len(x), *nodes[0].output_shape)
