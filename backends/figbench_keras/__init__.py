"""The Keras backends: one lowering, on TensorFlow or on JAX."""

from figbench.backend.interface import Backend, Platform, Setup, Trainer
from figbench.storage import cache_folder
from figbench_jax import JAX_LIBRARIES, jax_environment


def _keras_environment(engine: str) -> dict[str, str | None]:
    return {
        "KERAS_BACKEND": engine,
        # The user's keras.json could change the float type or the order of axes.
        "KERAS_HOME": str(cache_folder("keras")),
        "KERAS_MAX_EPOCHS": None,
        "KERAS_MAX_STEPS_PER_EPOCH": None,
        "KERAS_NNX_ENABLED": None,
        "KERAS_X64_MODE": None,
    }


def _tensorflow_environment(platform: Platform) -> dict[str, str | None]:
    return {
        **_keras_environment("tensorflow"),
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
        "TF_SET_ONEDNN_FPMATH_MODE": None,
    }


def _jax_environment(platform: Platform) -> dict[str, str | None]:
    return {**_keras_environment("jax"), **jax_environment(platform)}


def _open_on_tensorflow(setup: Setup) -> Trainer:
    from figbench_keras.on_tensorflow import TensorFlowTrainer

    return TensorFlowTrainer(setup)


def _open_on_jax(setup: Setup) -> Trainer:
    from figbench_keras.on_jax import JaxTrainer

    return JaxTrainer(setup)


ON_TENSORFLOW = Backend(
    revision=1,
    modules=("keras", "tensorflow"),
    install="pip install 'keras>=3.16' tensorflow",
    libraries=("keras", "tensorflow", "tensorflow-cpu", "nvidia-cudnn-cu12"),
    environment=_tensorflow_environment,
    open=_open_on_tensorflow,
)

ON_JAX = Backend(
    revision=1,
    modules=("keras", "jax"),
    install="pip install 'keras>=3.16' 'jax>=0.10'",
    libraries=("keras", *JAX_LIBRARIES),
    environment=_jax_environment,
    open=_open_on_jax,
)
