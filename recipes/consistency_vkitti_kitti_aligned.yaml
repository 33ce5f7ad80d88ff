# consistency_vkitti_kitti with a detached and realigned anchor, masked fill and an ordinary rate.
extends: [consistency_vkitti_kitti, parts/consistency_aligned]
