"""Small workloads in which faults show."""

import msgspec
from hypothesis import strategies as st

from figbench.data.dataset import training_set
from figbench.plan.plan import Plan
from figbench.spec.load import load
from figbench.spec.workload import Data, Workload

ADAM = {"type": "adam"}
MOMENTUM = {"type": "sgd", "rate": 0.05, "momentum": 0.9, "decay": 0.3}
PLAIN_SGD = {"type": "sgd", "rate": 0.05}
EVERY_AUGMENTATION = {
    "rotation_degrees": 40,
    "shift": 0.2,
    "shear_radians": 0.2,
    "zoom": 0.2,
    "flip": True,
}


def layer(kind, **settings):
    return {"type": kind, **settings}


def make(layers, shape=(10, 12, 3), optimizer=ADAM, **others):
    """Batches of 6, the last of them 2 short."""
    document = {
        "name": "small",
        "batch": 6,
        "input": {"shape": shape},
        "data": {"train": 28},
        "layers": layers,
        "optimizer": optimizer,
    }
    return msgspec.convert(document | others, Workload)


def every_layer(optimizer=ADAM, padding="same", max_norm=0.3, outputs=3):
    """Uneven padding, overlapping pools, and a max-norm that binds from the start."""
    layers = [
        layer("conv", filters=5, kernel=(4, 3), stride=(1, 2), padding="same", max_norm=max_norm),
        layer("srelu"),
        layer("dropout", rate=0.25),
        layer("conv", filters=8, kernel=2, padding=padding),
        layer("relu"),
        layer("max_pool", size=3, stride=2, padding="same"),
        layer("global_average_pool"),
        layer("flatten"),
        layer("dense", units=16, max_norm=max_norm),
        layer("dropout", rate=0.5),
        layer("dense", units=outputs),
    ]
    return make(layers, optimizer=optimizer, augmentation=EVERY_AUGMENTATION)


def _on_figtab(layers, subtract_mean):
    return make(
        [*layers, layer("flatten"), layer("dense", units=10)],
        input={"shape": (24, 24, 3), "subtract_mean": subtract_mean},
        data={"train": 28, "generator": "figtab"},
    )


def pool_ties(**window):
    """The white background ties in every pool, and the SReLU's gradient shows which place won."""
    return _on_figtab([layer("srelu"), layer("max_pool", **window)], subtract_mean=False)


def on_the_kink(activation):
    """Without its mean the background is exactly zero, and the first SReLU keeps it so."""
    return _on_figtab([layer("srelu"), layer(activation)], subtract_mean=True)


def strided_pointwise():
    convs = [layer("conv", filters=3, kernel=1, stride=s) for s in ((1, 2), (2, 1), (2, 2))]
    return make([*convs, layer("flatten")], shape=(14, 13, 4))


def shortened(name):
    """A built-in workload with two and a half batches of data."""
    workload = load(name)
    data = msgspec.structs.replace(workload.data, train=workload.batch * 5 // 2)
    return msgspec.structs.replace(workload, data=data)


def shrunk(name):
    """A built-in workload's layers on few and small pictures, for Triton's interpreter."""
    replace, workload = msgspec.structs.replace, load(name)
    side = 32 if name in ("figtab3", "catsdogs1") else 9
    small = replace(workload.input, shape=(side, side, workload.input.shape[2]))
    return replace(workload, input=small, batch=3, data=Data(train=8))


def plan_and_data(workload, seed=0):
    dataset = training_set(workload)
    return Plan(workload, dataset.labels, seed), dataset


@st.composite
def random_workloads(draw):
    def pair(most):
        return st.tuples(st.integers(1, most), st.integers(1, most))

    max_norm = st.sampled_from([None, 0.4])
    anywhere = st.sampled_from([layer("relu"), layer("srelu"), layer("dropout", rate=0.3)])
    padding = st.sampled_from(["same", "valid"])
    conv = st.builds(
        layer,
        st.just("conv"),
        filters=st.integers(1, 6),
        kernel=pair(4),
        stride=pair(3),
        padding=padding,
        max_norm=max_norm,
    )
    pool = st.builds(layer, st.just("max_pool"), size=pair(5), stride=pair(3), padding=padding)
    dense = st.builds(layer, st.just("dense"), units=st.integers(1, 9), max_norm=max_norm)
    layers = [
        draw(conv),
        *draw(st.lists(conv | pool | anywhere, min_size=1, max_size=4)),
        layer(draw(st.sampled_from(["flatten", "global_average_pool"]))),
        *draw(st.lists(dense | anywhere, max_size=2)),
        draw(dense),
    ]
    settings = {
        "shape": (draw(st.integers(7, 17)), draw(st.integers(7, 17)), draw(st.integers(1, 4))),
        "optimizer": draw(st.sampled_from([ADAM, MOMENTUM, PLAIN_SGD])),
        "batch": draw(st.integers(1, 9)),
        "augmentation": draw(st.sampled_from([None, EVERY_AUGMENTATION])),
    }
    try:
        return make(layers, **settings)
    except msgspec.ValidationError:  # a window outgrew its input
        return make(
            [each | {"padding": "same"} if "padding" in each else each for each in layers],
            **settings,
        )
