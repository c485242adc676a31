"""Single PyTorch operations, for the probes."""

import torch
import torch.nn.functional as F
from torch import Tensor

from figbench.backend.interface import Operations, Platform, Precision
from figbench.portable import Array
from figbench_torch.device import prepare


class TorchOperations(Operations):
    def __init__(self, platform: Platform, precision: Precision) -> None:
        self._platform, self._precision = platform, precision
        self._device = torch.device(platform)
        self._type = torch.bfloat16 if precision == "bf16" else torch.float32

    def prepare(self) -> None:
        prepare(self._platform, self._precision)

    def stage(self, array: Array) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor.pin_memory() if self._device.type == "cuda" else tensor

    def send(self, staged: Tensor) -> Tensor:
        return staged.to(self._device, non_blocking=True)

    def operand(self, tensor: Tensor) -> Tensor:
        return tensor.to(self._type)

    def negate(self, tensor: Tensor) -> Tensor:
        return tensor.neg_()

    def convolve(self, x: Tensor, kernel: Tensor) -> Tensor:
        return F.conv2d(x.permute(0, 3, 1, 2), kernel.permute(3, 2, 0, 1)).permute(0, 2, 3, 1)

    def wait(self, tensor: Tensor) -> None:
        torch.get_device_module(self._device).synchronize()

    def fetch(self, tensor: Tensor) -> Array:
        return tensor.float().cpu().numpy()
