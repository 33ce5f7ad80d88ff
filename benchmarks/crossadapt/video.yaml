# CrossAdapt from built-in streets to real video. The data root holds kitti_video and kitti_val.
extends: ./scenes.yaml
data: ../../examples/streets_to_kitti_data.yaml
set: {data.size: [64, 208], data.source.clips: 1500}
seeds: 1
columns: [abs_rel, d1, aligned.abs_rel]
rows:
  Source only, batch statistics: null
  CrossAdapt as printed: null
