import numpy as np

from figbench.portable import Stream, digest, sin_cos


def test_sin_cos_is_accurate():
    x = np.linspace(-7, 7, 10_001)
    np.testing.assert_allclose(sin_cos(x), (np.sin(x), np.cos(x)), rtol=0, atol=1e-14)


def test_streams_differ_by_purpose_and_by_every_index():
    keys = [("a",), ("b",), ("a", 0), ("a", 1), ("a", 0, 0), ("a", 0, 1), ("a", 1, 0)]
    assert len({Stream(*key).bits("u8", 1)[0] for key in keys}) == len(keys)


def test_a_digest_sees_shape_and_type_but_not_memory_layout():
    array = np.arange(6, dtype=np.int32).reshape(2, 3)
    assert digest(array) == digest(np.asfortranarray(array)) == digest(array.astype(">i4"))
    assert len({digest(array), digest(array.reshape(3, 2)), digest(array.view(np.uint32))}) == 3
