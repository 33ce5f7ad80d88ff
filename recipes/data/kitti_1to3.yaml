# CrossAdapt, Table 2: KITTI -> UAVid China, UAVid Germany and Virtual KITTI 2.
extends: kitti_1to2
targets:
  vkitti: {use: vkitti2, split: train}
test:
  vkitti: {use: vkitti2, split: test, protocol: kitti_eigen_80m}
