"""Probes that run inside a framework's process, which is why each imports its own."""

from dataclasses import replace
from unittest import mock

from figbench.backend.interface import Setup
from figbench.errors import Unavailable
from tests.support.checking import Target
from tests.support.specs import plan_and_data


def _torch_step(workload, precision):
    import torch

    from figbench_torch.overlapped import OverlappedStep

    plan, dataset = plan_and_data(workload)
    step = OverlappedStep(
        Setup(workload, dataset, "cpu", precision, steps_per_call=3), torch.device("cpu")
    )
    step.state.load(plan.initial_state())
    return step


def _held_tensors(step):
    from torch.utils._pytree import tree_leaves

    return [
        *step.network.parameters(),
        *step.network.buffers(),
        *step.schedule,
        *tree_leaves([step._count, step._rates, step.state.slots]),
        step.position,
        step.loss_sum,
    ]


def torch_step_records(workload, precision):
    """The operators and shapes of the first and the short last step, and whether state moved."""
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils._pytree import tree_leaves

    class Record(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            arguments = [
                tuple(a.shape) if torch.is_tensor(a) else str(a) for a in tree_leaves(args)
            ]
            records[-1].append((str(operator), arguments))
            return operator(*args, **kwargs or {})

    step = _torch_step(workload, precision)
    addresses = [tensor.data_ptr() for tensor in _held_tensors(step)]
    records = []
    for position in (0, workload.steps_per_epoch - 1):
        records.append([])
        step.position.fill_(position)
        with torch.compiler.set_stance("force_eager"), Record():
            step()
    step.state.load(plan_and_data(workload)[0].initial_state())
    return *records, addresses != [tensor.data_ptr() for tensor in _held_tensors(step)]


def torch_step_on_fake_tensors(workload, read_loss):
    """The name of the error, if the step needs a value that only the device would have."""
    import torch
    from torch._subclasses.fake_tensor import FakeTensorMode

    from figbench_torch.overlapped import OverlappedStep

    _, dataset = plan_and_data(workload)
    with torch.compiler.set_stance("force_eager"), FakeTensorMode(allow_fallback_kernels=True):
        step = OverlappedStep(Setup(workload, dataset, "cpu", "fp32", 3), torch.device("cpu"))
        try:
            step()
            if read_loss:
                step.loss_sum.item()
        except RuntimeError as error:
            return f"{type(error).__name__}: {error}"
    return None


def jax_epoch_for_cuda(workload, precision):
    import jax

    from figbench_jax.step import Carry

    plan, _ = plan_and_data(workload)
    trainer = Target("jax", precision=precision).open(workload)
    trainer.load(plan.initial_state())
    carry = Carry(trainer._params, trainer._optimizer_state, jax.numpy.zeros(()))
    network = trainer._step.network
    on_card = network.clone(forms=replace(network.forms, on_cpu=False))
    with mock.patch.object(trainer._step, "network", on_card):
        export = jax.export.export(jax.jit(trainer.take_group), platforms=["cuda"])
        exported = export(carry, trainer.data, plan.epoch(0))
    return exported.platforms, exported.mlir_module()


def jax_scratch_bytes(workload):
    from figbench_jax import device

    plan, _ = plan_and_data(workload)
    trainer = Target("jax").open(workload)
    trainer.load(plan.initial_state())
    trainer.run(plan.epoch(0), lambda: None)
    return device.largest_scratch_bytes()


def refusal(target, workload):
    try:
        target.open(workload)
    except Unavailable as error:
        return str(error)
    return "it opened"


def switch_off_the_compiler(backend):
    if backend == "torch":
        import torch

        torch._dynamo.config.disable = True
    elif backend == "keras":
        import tensorflow as tf

        tf.config.run_functions_eagerly(True)
    else:
        import jax

        jax.config.update("jax_disable_jit", True)


def run_after_forgetting_the_compiled_step(target, workload):
    plan, _ = plan_and_data(workload)
    trainer = target.open(workload)
    trainer.load(plan.initial_state())
    trainer.run(plan.epoch(0), lambda: None)
    if target.backend == "torch":
        import torch

        from figbench_torch import compiling

        torch.compiler.reset()
        compiling._loaded.clear()
    elif target.backend.endswith("jax"):
        import jax

        jax.clear_caches()
    else:
        trainer._model.make_train_function(force=True)
    try:
        trainer.run(plan.epoch(1), lambda: None)
    except RuntimeError as error:
        return str(error)
    return "it ran"


def torch_graph_break(decorator):
    import torch

    from figbench_torch import compiling

    try:
        getattr(compiling, decorator)(lambda x: x + 1 if x.sum() > 0 else x)(torch.ones(2))
    except RuntimeError as error:
        return type(error).__name__
    return "it ran"
