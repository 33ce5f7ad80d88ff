# The consistency paper, Table 11: RandAugment's operations, number n and severity m.
title: RandAugment's operations, number n and severity m
seeds: 3
pretraining: once
recipe: consistency_vkitti_kitti
rows:
  Colour only, n = 1, m = 5: {set: {stages.adapt.streams.views.augment: [{use: randaugment, operations: colour, m: 5}]}}
  n = 1, m = 5: {set: {stages.adapt.streams.views.augment: [{use: randaugment, m: 5}]}}
  n = 5, m = 7: {set: {stages.adapt.streams.views.augment: [{use: randaugment, n: 5}]}}
  n = 1, m = 7: {}
tests: [kitti_50m]
columns: [abs_rel, sq_rel, rmse, rmse_log, d1, d2, d3, aligned.abs_rel]
published:
  source: the consistency paper, Table 11
  columns: [abs_rel, sq_rel, rmse, rmse_log, d1, d2, d3]
  scores:
    kitti_50m:
      Colour only, n = 1, m = 5: [0.172, 1.164, 4.490, 0.244, 0.781, 0.916, 0.966]
      n = 1, m = 5: [0.169, 1.087, 4.428, 0.239, 0.783, 0.917, 0.967]
      n = 5, m = 7: [0.173, 1.123, 4.41, 0.242, 0.781, 0.916, 0.966]
      n = 1, m = 7: [0.161, 1.028, 4.449, 0.237, 0.785, 0.918, 0.968]
