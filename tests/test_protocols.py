import math

import pytest
import torch

from zoo.plugins.datasets import protocols


@pytest.mark.parametrize(
    ("protocol", "size", "rows", "columns"),
    [
        (protocols.full, (375, 1242), (0, 375), (0, 1242)),
        (protocols.full_80m, (375, 1242), (0, 375), (0, 1242)),
        (protocols.kitti_eigen_80m, (375, 1242), (153, 371), (44, 1197)),
        (protocols.kitti_eigen_80m, (370, 1224), (151, 366), (43, 1180)),
        (protocols.kitti_eigen_50m, (375, 1242), (153, 371), (44, 1197)),
        (protocols.nyu_eigen_10m, (480, 640), (45, 471), (41, 601)),
        (protocols.nyu_eigen_10m, (240, 320), (22, 235), (20, 300)),
        (protocols.nyu_eigen_8m, (480, 640), (45, 471), (41, 601)),
    ],
)
def test_crop(protocol, size, rows, columns):
    expected = torch.zeros(size, dtype=torch.bool)
    expected[slice(*rows), slice(*columns)] = True
    assert torch.equal(protocol().counts(torch.ones(size)), expected)


@pytest.mark.parametrize(
    ("protocol", "cap"),
    [
        (protocols.full_80m, 80),
        (protocols.kitti_eigen_80m, 80),
        (protocols.kitti_eigen_50m, 50),
        (protocols.nyu_eigen_10m, 10),
        (protocols.nyu_eigen_8m, 8),
    ],
)
def test_far_labels_are_dropped_and_far_predictions_clamped(protocol, cap):
    labels = [0, 0.0005, 0.002, cap - 0.01, cap, math.inf, math.nan]
    counted = [protocol().counts(torch.full((10, 10), float(label)))[5, 5].item() for label in labels]
    assert counted == [False, False, True, True, False, False, False]
    assert protocol().clamp(torch.tensor([0.0, 999.0])).tolist() == pytest.approx([0.001, cap])


def test_full_drops_only_the_unknown_and_the_sky():
    assert protocols.full().counts(torch.tensor([[0, 600, math.inf]])).tolist() == [[False, True, False]]
