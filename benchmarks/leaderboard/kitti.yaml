# The same methods from built-in streets to real video. The data root holds kitti_video and kitti_val.
extends: ./scenes.yaml
title: Built-in streets to KITTI
data: streets_kitti
set: {data.source.clips: 1500}
rows:
  CoMoDA: null  # it adapts on the test video, and kitti_val is single pictures
