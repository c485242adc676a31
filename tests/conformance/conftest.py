from importlib.metadata import distribution

import pytest

from figbench.backend.registry import GROUP
from figbench.errors import Unavailable
from tests.support.checking import framework_process, skip_unless_usable


@pytest.fixture(scope="module")
def target(request):
    skip_unless_usable(request.param)
    return request.param


@pytest.fixture(scope="module")
def shipped(target):
    """Whether the backend is figbench's own, and so may lack nothing."""
    return target.backend in distribution("figbench").entry_points.select(group=GROUP).names


@pytest.fixture(scope="module")
def call(target, shipped):
    """A plug-in may refuse a card, or any precision but fp32."""

    def skipping(function, asked, *args, **kwargs):
        try:
            return directly(function, asked, *args, **kwargs)
        except Unavailable as refusal:
            if (asked.platform, asked.precision) == ("cpu", "fp32"):
                raise
            pytest.skip(str(refusal))

    with framework_process(target) as directly:
        yield directly if shipped else skipping
