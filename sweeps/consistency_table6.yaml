# The consistency paper, Table 6: the two losses, together and apart.
title: The two losses, together and apart
seeds: 3
pretraining: once
recipe: consistency_vkitti_kitti
rows:
  Both losses: {}
  Consistency alone: {set: {stages.adapt.losses.source: null}}
  Source loss alone: {set: {stages.adapt.losses: {consistency: null, bottleneck: null}}}
  Pretraining alone: {set: {stages.adapt: null}}
tests: [kitti_50m]
columns: [abs_rel, sq_rel, rmse, rmse_log, d1, d2, d3, aligned.abs_rel]
published:
  source: the consistency paper, Table 6
  columns: [abs_rel, sq_rel, rmse, rmse_log, d1, d2, d3]
  scores:
    kitti_50m:
      Both losses: [0.161, 1.028, 4.449, 0.237, 0.785, 0.918, 0.968]
      Consistency alone: [0.171, 1.178, 4.544, 0.248, 0.781, 0.912, 0.965]
      Source loss alone: [0.178, 1.356, 5.040, 0.258, 0.779, 0.912, 0.961]
      Pretraining alone: [0.173, 1.413, 5.062, 0.264, 0.767, 0.906, 0.957]
