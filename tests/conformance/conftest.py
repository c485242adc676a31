import pytest

from tests.support.checking import framework_process, skip_unless_usable


@pytest.fixture(scope="module")
def target(request):
    skip_unless_usable(request.param)
    return request.param


@pytest.fixture(scope="module")
def call(target):
    with framework_process(target) as call:
        yield call
