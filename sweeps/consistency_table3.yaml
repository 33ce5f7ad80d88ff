# The consistency paper, Table 3: SceneNet RGB-D to NYUv2.
title: SceneNet RGB-D to NYUv2
seeds: 3
recipe: consistency_scenenet_nyu
data: scenenet_nyu
rows:
  All real:
    set: {oracle: true, stages.adapt: null, stages.pretrain.streams.source: {data: targets, augment: []}}
  All synthetic:
    set: {stages.adapt: null, stages.pretrain.streams.source.augment: []}
  Consistency: {}
  # T2Net has a backbone and a budget of its own here, so it gets its own control.
  Source only: methods/source_only
  T2Net: methods/t2net
tests: [nyu]
columns: [abs_rel, sq_rel, rmse, rmse_log, d1, d2, d3, aligned.abs_rel]
published:
  source: the consistency paper, Table 3
  columns: [abs_rel, sq_rel, rmse, rmse_log, d1, d2, d3]
  scores:
    nyu:
      All real: [0.201, 0.252, 0.789, 0.288, 0.609, 0.862, 0.956]
      All synthetic: [0.432, 0.720, 1.183, 0.439, 0.395, 0.686, 0.859]
      T2Net: [0.394, 0.613, 1.156, 0.417, 0.407, 0.707, 0.878]
      Consistency: [0.417, 0.601, 1.055, 0.385, 0.426, 0.725, 0.890]
