from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from figbench.worker import ceilings, precision
from tests.support.misbehaving import NumpyOperations
from tests.support.numpy_backend import EMULATIONS, rounded


@pytest.fixture
def operations():
    with mock.patch.dict(vars(ceilings)):
        yield NumpyOperations("cpu", "fp32")


@pytest.mark.parametrize("carry", [0, 0.5], ids=["truncated", "rounded"])
@pytest.mark.parametrize("name", ["fp32", "tf32", "bf16"])
def test_the_probe_tells_the_precisions_apart(operations, name, carry):
    operations.operand = lambda tensor: rounded(tensor, name, carry)
    measured = precision.measure_precision(operations)
    assert (measured.matrix_product.precision, measured.convolution.precision) == (name, name)


def test_a_convolution_that_rounds_like_winograds_is_still_fp32(operations):
    noisy = EMULATIONS["noisy fp32"][1]
    exact = operations.convolve
    operations.convolve = lambda x, kernel: noisy(exact(x, kernel), np.eye(64))
    assert precision.measure_precision(operations).convolution.precision == "fp32"


def test_a_ceiling_is_the_work_over_the_time_until_the_device_has_finished(monkeypatch):
    """A device that is only waited for: 1 GB/s in a copy, 2 GFLOP/s, and 0.5 GB/s from the host."""
    device = SimpleNamespace(now=0.0, queued=0.0)

    class Tensor:
        def __init__(self, shape, seconds):
            self.shape = shape
            device.queued += seconds

        def __neg__(self):
            return Tensor(self.shape, 2 * 4 * self.shape[0] / 1e9)

        def __matmul__(self, other):
            return Tensor(self.shape, 2 * self.shape[0] ** 3 / 2e9)

    def wait(tensor):
        device.now, device.queued = device.now + device.queued, 0

    monkeypatch.setattr(ceilings, "perf_counter", lambda: device.now)
    monkeypatch.setattr(ceilings, "COPY_BYTES", 2**22)
    operations = SimpleNamespace(
        prepare=lambda: None,
        stage=lambda array: array,
        send=lambda array: Tensor(array.shape, array.nbytes / 0.5e9),
        operand=lambda tensor: tensor,
        negate=lambda tensor: -tensor,
        wait=wait,
    )
    found = ceilings.measure_ceilings(operations, "cuda")
    assert found.copy_bytes_per_second == pytest.approx(1e9)
    assert found.matrix_flops_per_second == pytest.approx(2e9)
    assert found.host_to_device_bytes_per_second == pytest.approx(0.5e9)
