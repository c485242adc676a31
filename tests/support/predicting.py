"""Forward passes that run inside a framework's process."""

from pkgutil import resolve_name

import numpy as np

from figbench.backend import registry
from figbench.backend.interface import Serving
from figbench.check.logits import gather_logits
from figbench.plan.state import initial_state
from tests.support.specs import plan_and_data


def predictor_for(target, workload, batch):
    _, dataset = plan_and_data(workload)
    how = (target.platform, target.precision, target.mode)
    serving = Serving(workload.for_inference(batch), dataset.offset, *how)
    return resolve_name(registry.find(target.backend).predictor)(serving)


def choices(target, workload, batch):
    return predictor_for(target, workload, batch).choices


def checked_logits(target, workload, batch):
    """After a prediction with other weights, as in training."""
    predictor = predictor_for(target, workload, batch)
    plan, dataset = plan_and_data(workload)
    predictor.load(initial_state(workload, seed=9).params)
    kept = predictor.predict(dataset.pictures[:batch])
    copy = kept.copy()
    logits = gather_logits(predictor, plan, dataset, batch)
    np.testing.assert_array_equal(kept, copy)
    return logits


def native_logits(backend, workload, params, x):
    """As `docs/python.md` says to call each."""
    if backend.startswith("keras"):
        import keras

        keras.config.set_dtype_policy("float32")  # the model follows it, and other tests set it
    model = resolve_name(registry.find(backend).native)(workload, params)
    if backend in ("torch", "triton"):
        import torch

        assert isinstance(model, torch.nn.Module)
        return model.eval()(torch.from_numpy(x).permute(0, 3, 1, 2)).detach().numpy()
    if backend == "jax":
        module, variables = model
        return np.asarray(module.apply(variables, x))
    assert model.count_params() == workload.parameter_count
    return model.predict(x, verbose=0)


def after_two_epochs(target, workload, reopen):
    plan, _ = plan_and_data(workload)
    trainer = target.open(workload)
    trainer.load(plan.initial_state())
    trainer.run(plan.epoch(0), lambda: None)
    if reopen:
        state, trainer = trainer.read(), target.open(workload)
        trainer.load(state)
    trainer.run(plan.epoch(1), lambda: None)
    return trainer.read().params
