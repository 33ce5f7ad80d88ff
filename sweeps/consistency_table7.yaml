# The consistency paper, Table 7: augmentation in pretraining.
title: Augmentation in pretraining
seeds: 3
recipe: consistency_vkitti_kitti
set: {stages.adapt: null}
rows:
  No augmentation: {set: {stages.pretrain.streams.source.augment: []}}
  CutMix, rotation, jitter: {}
  Rotation, jitter:
    set:
      stages.pretrain.streams.source.augment:
        - flip
        - {use: rotate, degrees: 5}
        - {use: colour_jitter, brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.4, probability: 1}
tests: [kitti_50m]
columns: [abs_rel, sq_rel, rmse, rmse_log, d1, d2, d3, aligned.abs_rel]
published:
  source: the consistency paper, Table 7
  columns: [abs_rel, sq_rel, rmse, rmse_log, d1, d2, d3]
  scores:
    kitti_50m:
      No augmentation: [0.244, 1.771, 5.354, 0.313, 0.647, 0.866, 0.943]
      CutMix, rotation, jitter: [0.173, 1.413, 5.062, 0.264, 0.767, 0.906, 0.957]
      Rotation, jitter: [0.187, 1.538, 5.104, 0.266, 0.756, 0.901, 0.958]
