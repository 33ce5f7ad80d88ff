# The consistency paper, Table 10: forms of the source loss.
title: Forms of the source loss
seeds: 3
pretraining: once
recipe: consistency_vkitti_kitti
rows:
  No source loss: {set: {stages.adapt.losses.source: null}}
  Pairwise sum: {}
  L1 on one picture: {set: {stages.adapt.losses.source.use: l1, stages.adapt.streams.source.batch: 12}}
  L1 on both, apart: {set: {stages.adapt.losses.source: {use: l1, weight: 40}}}
tests: [kitti_50m]
columns: [abs_rel, sq_rel, rmse, rmse_log, d1, d2, d3, aligned.abs_rel]
published:
  source: the consistency paper, Table 10
  columns: [abs_rel, sq_rel, rmse, rmse_log, d1, d2, d3]
  scores:
    kitti_50m:
      No source loss: [0.171, 1.178, 4.544, 0.248, 0.781, 0.912, 0.965]
      Pairwise sum: [0.161, 1.028, 4.449, 0.237, 0.785, 0.918, 0.968]
      L1 on one picture: [0.167, 1.143, 4.468, 0.241, 0.783, 0.913, 0.965]
      L1 on both, apart: [0.164, 1.109, 4.491, 0.241, 0.781, 0.912, 0.966]
