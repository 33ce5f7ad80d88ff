# CrossAdapt, Table 1: KITTI -> UAVid China and UAVid Germany. UAVid has no depth labels.
size: [192, 640]
max_depth: 80
source: {use: kitti, split: eigen_train}
targets:
  china: {use: uavid, region: china, split: train}
  germany: {use: uavid, region: germany, split: train}
test:
  china: {use: uavid, region: china, split: test}
  germany: {use: uavid, region: germany, split: test}
