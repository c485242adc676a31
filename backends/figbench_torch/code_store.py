"""Inductor's code for a CPU, kept under a name that can be worked out without tracing.

`torch.compile` caches its kernels too, but finds them only after each process has traced every
function again, which takes as long as the timed epochs.
"""

import hashlib
import pickle
from functools import cache
from pathlib import Path
from typing import Any

import torch
import torch._inductor.compile_fx  # which the stored code would import when it first ran
from torch import Tensor
from torch._inductor import codecache, config, cpu_vec_isa, standalone_compile
from torch._inductor.runtime.cache_dir_utils import cache_dir
from torch._inductor.standalone_compile import CompiledArtifact
from torch.fx.experimental.proxy_tensor import make_fx

import figbench


def stored_code(identity: Any, function: Any, examples: list[Tensor]) -> CompiledArtifact:
    """`identity` tells the function and its examples' layouts from any others in this source."""
    name = hashlib.sha256(pickle.dumps((_circumstances(), identity))).hexdigest()
    path = Path(cache_dir(), "figbench", name)
    if not path.exists():
        inputs: list[Any] = [tensor.detach() for tensor in examples]
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            graph = make_fx(function, tracing_mode="fake")(*inputs)
            code = standalone_compile(graph, inputs, dynamic_shapes="from_example_inputs", aot=True)
        path.parent.mkdir(exist_ok=True)
        code.save(path=str(path))
    return CompiledArtifact.load(path=str(path))


@cache
def _circumstances() -> str:
    """All else that the code can depend on."""
    packages = (Path(__file__).parent, *map(Path, figbench.__path__))
    sources = [path.read_bytes() for each in packages for path in sorted(each.rglob("*.py"))]
    machine = (str(cpu_vec_isa.pick_vec_isa()), torch.get_num_threads())
    described = repr((sources, codecache.torch_key(), config.save_config_portable(), machine))
    return hashlib.sha256(described.encode()).hexdigest()
