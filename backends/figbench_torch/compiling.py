"""The two ways in which a function becomes Inductor's code."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch._dynamo import eval_frame

_loaded: dict[tuple[Any, Any], Any] = {}


def compiled(function: Any) -> Any:
    return torch.compile(function, fullgraph=True, dynamic=False)


def fused(function: Any) -> Any:
    """One kernel for a chain of elementwise operations. Inside a larger compile it is inlined.

    On a CPU its code is stored by its arguments' layouts. So `function` may read nothing else, has
    no gradient, and returns one tensor, several or None.
    """
    traced = compiled(function)

    def call(*args: Any) -> Any:
        if torch.compiler.is_compiling():
            return function(*args)
        tensors: list[Tensor] = []
        form, stance = _without_tensors(args, tensors), eval_frame._stance.stance
        if stance == "force_eager" or not tensors[0].is_cpu:
            return traced(*args)
        if (code := _loaded.get((function, form))) is None:
            if stance == "fail_on_recompile":
                raise RuntimeError(f"PyTorch would have traced the step again, for {function}")
            code = _loaded[function, form] = _load(function, form, tensors)
        results = code(*tensors)
        return results[0] if len(results) == 1 else tuple(results)

    return call


def _load(function: Any, form: Any, examples: list[Tensor]) -> Any:
    from figbench_torch.code_store import stored_code  # keeps Inductor out of stock mode

    def flat(*tensors: Tensor) -> Any:
        results = function(*_with_tensors(form, iter(tensors)))
        return (results,) if isinstance(results, Tensor) else results or ()

    identity = (function.__module__, function.__code__.co_firstlineno, form)
    return stored_code(identity, flat, examples)


class _Layout(tuple[Any, ...]):
    """Stands for a tensor."""


def _without_tensors(value: Any, tensors: list[Tensor]) -> Any:
    if isinstance(value, Tensor):
        tensors.append(value)
        return _Layout((value.shape, value.stride(), value.dtype))
    if isinstance(value, list | tuple):
        return tuple([_without_tensors(each, tensors) for each in value])
    return value


def _with_tensors(form: Any, tensors: Iterator[Tensor]) -> Any:
    if isinstance(form, _Layout):
        return next(tensors)
    return [_with_tensors(each, tensors) for each in form] if isinstance(form, tuple) else form
