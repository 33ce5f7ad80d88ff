# The consistency paper outdoors: Virtual KITTI 1.3.1 -> KITTI, scored on the Eigen test frames.
size: [192, 640]
max_depth: 80
source: {use: vkitti1}  # all variations but fog and rain: 17,008 pictures
targets:
  kitti: {use: kitti, split: eigen_train, side: right}  # the authors adapt to the right camera and test the left
test:
  kitti_80m: {use: kitti, split: eigen_test, protocol: kitti_eigen_80m}
  kitti_50m: {use: kitti, split: eigen_test, protocol: kitti_eigen_50m}
