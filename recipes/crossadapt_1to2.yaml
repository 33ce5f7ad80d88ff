# CrossAdapt, Table 1: KITTI -> UAVid China and UAVid Germany.
extends: crossadapt_1to3
data: kitti_1to2
