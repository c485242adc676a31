from pathlib import Path

import pytest

from figbench.backend import registry
from figbench.measure.environment import recorded, worker_environment
from figbench.report.format import Device


@pytest.mark.parametrize(
    ("backend", "variable", "users", "workers"),
    [
        ("torch", "NVIDIA_TF32_OVERRIDE", "0", None),
        ("torch", "CUDA_VISIBLE_DEVICES", "3,1", "GPU-1"),
        ("triton", "TRITON_INTERPRET", "1", None),
        ("jax", "JAX_DISABLE_JIT", "1", None),
        ("jax", "JAX_PLATFORMS", "cuda,cpu", "cuda"),
        ("jax", "XLA_PYTHON_CLIENT_PREALLOCATE", "true", "false"),
        ("keras-jax", "XLA_PYTHON_CLIENT_PREALLOCATE", "true", "false"),
        ("keras", "TF_FORCE_GPU_ALLOW_GROWTH", "false", "true"),
        ("keras", "OMP_NUM_THREADS", "3", "3"),
    ],
)
@pytest.mark.parametrize("mode", ["stock", "tuned"])
def test_what_would_mislabel_a_result_is_overridden(
    monkeypatch, mode, backend, variable, users, workers
):
    monkeypatch.setenv(variable, users)
    card = Device("cuda", "a card", 1, "GPU-1")
    assert worker_environment(registry.find(backend), card, mode, Path()).get(variable) == workers


@pytest.mark.parametrize(
    ("mode", "users", "workers"), [("tuned", None, "1"), ("tuned", "0", "0"), ("stock", None, None)]
)
def test_tuned_keras_gets_onednn_unless_the_user_says(monkeypatch, mode, users, workers):
    name = "TF_ENABLE_ONEDNN_OPTS"
    monkeypatch.setenv(name, users) if users else monkeypatch.delenv(name, raising=False)
    environment = worker_environment(registry.find("keras"), Device("cpu", "", 1), mode, Path())
    assert recorded(environment).get(name) == workers
