# The consistency paper, Table 5: the FixMatch baselines.
title: The FixMatch baselines
seeds: 3
pretraining: once
rows:  # these keep the paper's network, and have no source loss; methods/fixmatch has one
  FixMatch, colour only:
    recipe: ablations/consistency_fixmatch
    set: {stages.adapt.streams.views.augment: [{use: randaugment, operations: colour}]}
  FixMatch, RandAugment: ablations/consistency_fixmatch
  Consistency: consistency_vkitti_kitti
tests: [kitti_50m]
columns: [abs_rel, sq_rel, rmse, rmse_log, d1, d2, d3, aligned.abs_rel]
published:
  source: the consistency paper, Table 5
  columns: [abs_rel, sq_rel, rmse, rmse_log, d1, d2, d3]
  scores:
    kitti_50m:
      FixMatch, colour only: [0.183, 1.393, 4.697, 0.250, 0.775, 0.912, 0.964]
      FixMatch, RandAugment: [0.172, 1.159, 4.475, 0.239, 0.781, 0.916, 0.965]
      Consistency: [0.161, 1.028, 4.449, 0.237, 0.785, 0.918, 0.968]
