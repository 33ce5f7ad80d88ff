"""The crops and depth caps of published benchmarks."""

import zoo

# Garg et al., "Unsupervised CNN for Single View Depth Estimation", 2016.
GARG_CROP = (0.40810811, 0.99189189, 0.03594771, 0.96405229)
# Eigen et al., "Depth Map Prediction from a Single Image using a Multi-Scale Deep Network", 2014.
NYU_EIGEN_CROP = (45 / 480, 471 / 480, 41 / 640, 601 / 640)


def full() -> zoo.Protocol:
    """Every pixel with a finite label over 1 mm: no crop and no cap."""
    return zoo.Protocol()


def full_80m() -> zoo.Protocol:
    """No crop, labels under 80 m.

    Farther labels are dropped, and predictions are clamped to 1 mm to 80 m.
    """
    return zoo.Protocol(max_depth=80)


def kitti_eigen_80m() -> zoo.Protocol:
    """KITTI Eigen: the Garg crop, labels under 80 m.

    At 1242x375 the crop is rows 153:371 and columns 44:1197; it scales with the label.
    Farther labels are dropped, and predictions are clamped to 1 mm to 80 m.
    """
    return zoo.Protocol(max_depth=80, crop=GARG_CROP)


def kitti_eigen_50m() -> zoo.Protocol:
    """KITTI Eigen: the Garg crop, labels under 50 m.

    The crop is that of kitti_eigen_80m. Predictions are clamped to 1 mm to 50 m.
    """
    return zoo.Protocol(max_depth=50, crop=GARG_CROP)


def nyu_eigen_10m() -> zoo.Protocol:
    """NYUv2: the Eigen crop, labels under 10 m.

    At 640x480 the crop is rows 45:471 and columns 41:601; it scales with the label.
    Farther labels are dropped, and predictions are clamped to 1 mm to 10 m.
    """
    return zoo.Protocol(max_depth=10, crop=NYU_EIGEN_CROP)


def nyu_eigen_8m() -> zoo.Protocol:
    """NYUv2: the Eigen crop, labels under 8 m.

    The crop is that of nyu_eigen_10m. Predictions are clamped to 1 mm to 8 m.
    """
    return zoo.Protocol(max_depth=8, crop=NYU_EIGEN_CROP)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    for protocol in (full, full_80m, kitti_eigen_80m, kitti_eigen_50m, nyu_eigen_10m, nyu_eigen_8m):
        registry.protocol(protocol)
