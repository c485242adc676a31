import pytest
from msgspec.structs import replace

from figbench.spec import cost
from figbench.spec.load import BUILT_IN, load
from tests.support.specs import layer, make

# Parameters as the tutorials print them; GFLOP and MB a step.
EXPECTED = {
    "figtab1": (70_018_058, 13.8, 1961),
    "figtab2": (32_814_090, 20.3, 919),
    "figtab3": (1_167_754, 8.0, 33),
    "cifar1": (4_210_090, 2.7, 84),
    "cifar2": (4_210_090, 2.7, 84),
    "catsdogs1": (1_212_513, 8.0, 34),
    "catsdogs2": (3_576_970, 7.1, 43),
}


@pytest.mark.parametrize("name", BUILT_IN)
def test_sizes_are_the_tutorials(name):
    workload = load(name)
    flops, traffic = cost.step_flops(workload) / 1e9, cost.step_bytes(workload) / 1e6
    assert (workload.parameter_count, round(flops, 1), round(traffic)) == EXPECTED[name]


@pytest.mark.parametrize(
    ("settings", "padding", "output"),
    [
        ({"kernel": 3}, ((0, 0), (0, 0)), (8, 10)),
        ({"kernel": 3, "stride": 2}, ((0, 0), (0, 0)), (4, 5)),
        ({"kernel": (2, 5), "padding": "same"}, ((0, 1), (2, 2)), (10, 12)),
        ({"kernel": 4, "stride": 2, "padding": "same"}, ((1, 1), (1, 1)), (5, 6)),
        ({"kernel": 1, "stride": 3, "padding": "same"}, ((0, 0), (0, 0)), (4, 4)),
    ],
)
def test_windows(settings, padding, output):
    node = make([layer("conv", filters=2, **settings), layer("flatten")]).nodes[0]
    window = node.layer.window(node.input_shape)
    assert (window.padding, window.output) == (padding, output)


def test_the_digest_covers_the_maths_and_not_the_spelling():
    def with_conv(**settings):
        return make([layer("conv", filters=2, **settings), layer("flatten")])

    plain = with_conv(kernel=3)
    assert with_conv(kernel=[3, 3], stride=1).digest == plain.digest
    assert replace(plain, name="other", description="x", epochs=9).digest == plain.digest
    assert with_conv(kernel=3, max_norm=3).digest != plain.digest
    assert len({load(name).digest for name in BUILT_IN}) == len(BUILT_IN)


def test_the_large_size_is_one_batch_a_family():
    large = [load(name, load(name).large_batch).batch for name in BUILT_IN]
    assert large == [1024] * 3 + [2048] * 2 + [256] * 2
