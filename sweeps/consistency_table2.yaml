# The consistency paper, Table 2: Virtual KITTI to KITTI, to 50 m.
# These are the runs of Table 1. If you have those, `zoo table runs/consistency_table1 --test kitti_50m` is enough.
extends: consistency_table1
tests: [kitti_50m]
