import pytest

from figbench.measure.code_cache import code_cache


@pytest.fixture
def sealed(tmp_path, monkeypatch):
    monkeypatch.setenv("FIGBENCH_CACHE", str(tmp_path))
    with code_cache("b", pytest.fail) as cache:
        (cache.folder / "deep").mkdir()
        for name in ("deep/kernel.so", "wrapper.py"):
            (cache.folder / name).write_text("whole")
        cache.seal()
    return cache.folder


def survivors(say):
    with code_cache("b", say) as cache:
        return sorted(path.name for path in cache.folder.rglob("*.*"))


def test_what_a_failed_worker_left_is_removed_and_the_rest_kept(sealed):
    (sealed / "deep" / "half.so").write_text("ha")
    assert survivors(pytest.fail) == ["kernel.so", "wrapper.py"]


@pytest.mark.parametrize("damage", [lambda path: path.write_text("wh"), lambda path: path.unlink()])
def test_any_damage_empties_the_cache_and_is_announced_once(sealed, damage):
    damage(sealed / "deep" / "kernel.so")
    said = []
    assert survivors(said.append) == survivors(said.append) == []
    assert len(said) == 1


def test_without_a_whole_seal_nothing_is_trusted(sealed):
    sealed.with_suffix(".json").write_text('{"wrapper')
    assert survivors(pytest.fail) == []


def test_workers_at_one_time_never_share_a_folder(sealed):
    with code_cache("b", pytest.fail) as first, code_cache("b", pytest.fail) as second:
        assert first.folder == sealed != second.folder
