"""PyTorch's code for a CPU is traced once, and never serves a case that it was not made for."""

import shutil
from pathlib import Path
from unittest import mock

from tests.support.checking import Target, framework_process, skip_unless_usable

TARGET = Target("torch")


def traces_and_results(folder):
    """How often each call traced. All but the first two differ from those in one thing."""
    import torch

    from figbench_torch import code_store, compiling

    traces = []

    @compiling.fused
    def scale(held, factor):
        traces[-1] += 1
        return held[0] * factor

    def call(x, factor=2.0):
        traces.append(0)
        compiling._loaded.clear()  # as in a new process
        code_store._circumstances.cache_clear()
        assert torch.equal(scale([x], factor), x * factor)

    x = torch.arange(16.0).view(4, 4)
    source = shutil.copytree(Path(code_store.__file__).parent, folder / "source")
    (source / "layers.py").write_text("# edited")
    with mock.patch.object(code_store, "cache_dir", return_value=folder):
        call(x)
        call(x + 1)
        call(x, factor=3.0)
        call(x[:2])
        call(x.T)
        call(x.bfloat16())
        with mock.patch.object(code_store, "__file__", source / "code_store.py"):
            call(x)
        with torch._inductor.config.patch({"cpp.min_chunk_size": 7}):
            call(x)
        torch.set_num_threads(torch.get_num_threads() + 1)
        call(x)
    return traces


def test_only_the_same_case_finds_the_stored_code(tmp_path, monkeypatch):
    skip_unless_usable(TARGET)
    monkeypatch.setenv("TORCHINDUCTOR_FORCE_DISABLE_CACHES", "1")
    with framework_process(TARGET) as call:
        assert call(traces_and_results, tmp_path) == [1, 0, 1, 1, 1, 1, 1, 1, 1]
