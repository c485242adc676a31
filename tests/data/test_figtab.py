import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import ConvexHull

from figbench.data import figtab
from figbench.portable import Stream


def cells(pictures):
    count, side = pictures.shape[:2]
    return (
        pictures.reshape(count, 3, side // 3, 3, side // 3, 3)
        .swapaxes(2, 3)
        .reshape(count, 9, side // 3, side // 3, 3)
    )


@pytest.fixture(scope="module")
def standard():
    return figtab.generate(2000, 48, Stream("test"))


def test_classes_are_balanced_and_no_picture_repeats(standard):
    pictures, labels = standard
    assert np.bincount(labels).tolist() == [200] * 10
    assert len({picture.tobytes() for picture in pictures}) == len(pictures)


def test_each_cell_has_one_centred_shape_of_one_colour_on_white(standard):
    for cell in cells(standard[0][:50]).reshape(-1, 16, 16, 3):
        ink = (cell != 255).any(axis=-1)
        assert len(np.unique(cell[ink], axis=0)) == 1
        assert ndimage.label(ink, np.ones((3, 3)))[1] == 1
        assert ink[7:9, 7:9].any()
        assert not ink[::15, ::15].any()


def test_each_picture_spans_the_jet_map(standard):
    for picture in standard[0][:50]:
        colours = {tuple(colour) for colour in np.unique(picture.reshape(-1, 3), axis=0)}
        assert {(0, 0, 128), (128, 0, 0)} <= colours


def test_the_label_counts_the_triangles():
    """Drawn large, a triangle is the one shape that three of its own points can cover."""
    pictures, labels = figtab.generate(20, 300, Stream("test"))

    def is_triangle(cell):
        points = np.argwhere((cell != 255).any(axis=-1))
        hull = ConvexHull(points)
        corners = points[hull.vertices]
        u, v = (corners - corners[:, None])[:, :, None], (corners - corners[:, None])[:, None]
        largest = np.abs(u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]).max() / 2
        return largest > 0.88 * hull.volume

    assert [sum(map(is_triangle, picture)) for picture in cells(pictures)] == labels.tolist()
