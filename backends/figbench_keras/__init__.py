"""The Keras backends: one lowering, on TensorFlow or on JAX."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from figbench.backend.interface import Backend, Platform, Wheels
from figbench.portable import Array
from figbench.spec.workload import Workload
from figbench_jax import (
    JAX_LIBRARIES,
    JAX_OPERATIONS,
    JAX_PLUGINS,
    jax_environment,
    jax_requirement,
)

KERAS = "keras>=3.16"


def _keras_environment(engine: str, cache: Path) -> dict[str, str | None]:
    return {
        "KERAS_BACKEND": engine,
        # The user's keras.json could change the float type or the order of axes.
        "KERAS_HOME": str(cache / "keras"),
        "KERAS_MAX_EPOCHS": None,
        "KERAS_MAX_STEPS_PER_EPOCH": None,
        "KERAS_NNX_ENABLED": None,
        "KERAS_X64_MODE": None,
    }


def _tensorflow_environment(platform: Platform, cache: Path) -> dict[str, str | None]:
    return {
        **_keras_environment("tensorflow", cache),
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
        "TF_SET_ONEDNN_FPMATH_MODE": None,
    }


def _jax_environment(platform: Platform, cache: Path) -> dict[str, str | None]:
    return {**_keras_environment("jax", cache), **jax_environment(platform, cache)}


def _tensorflow_requirements(wheels: Wheels) -> tuple[str, ...]:
    # Its only card build is for CUDA 12, which later drivers run too.
    tensorflow = "tensorflow[and-cuda]>=2.22" if wheels.cuda else "tensorflow>=2.22"
    return KERAS, tensorflow, "numpy<2.6"  # with which TensorFlow 2.22 cannot be imported


def _native(engine: str, workload: Workload, params: list[Array]) -> Any:
    os.environ.setdefault("KERAS_BACKEND", engine)  # Keras reads it once, when it is imported
    from figbench_keras.predictor import native

    return native(engine, workload, params)


native_on_tensorflow, native_on_jax = partial(_native, "tensorflow"), partial(_native, "jax")

ON_TENSORFLOW = Backend(
    revision=3,
    trainers={
        "stock": "figbench_keras.on_tensorflow:Stock",
        "tuned": "figbench_keras.on_tensorflow:Tuned",
    },
    operations="figbench_keras.tensorflow_device:TensorFlowOperations",
    modules=("keras", "tensorflow"),
    requirements=_tensorflow_requirements,
    libraries=("keras", "tensorflow", "tensorflow-cpu", "nvidia-cudnn-cu12"),
    cuda_distributions=("tensorflow",),
    environment=_tensorflow_environment,
    # By itself TensorFlow takes oneDNN only on CPUs that have VNNI, BF16 or AMX instructions.
    tuned_variables={"TF_ENABLE_ONEDNN_OPTS": "1"},
    predictor="figbench_keras.on_tensorflow:Predictor",
    native="figbench_keras:native_on_tensorflow",
)

ON_JAX = Backend(
    revision=7,
    trainers={"stock": "figbench_keras.on_jax:Stock", "tuned": "figbench_keras.on_jax:Tuned"},
    operations=JAX_OPERATIONS,
    modules=("keras", "jax"),
    requirements=lambda wheels: (KERAS, jax_requirement(wheels)),
    libraries=("keras", *JAX_LIBRARIES),
    cuda_distributions=JAX_PLUGINS,
    environment=_jax_environment,
    predictor="figbench_keras.on_jax:Predictor",
    native="figbench_keras:native_on_jax",
)
