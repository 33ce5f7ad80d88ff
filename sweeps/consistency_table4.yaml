# The consistency paper, Table 4: the ratio r of source pairs to target pictures.
title: The ratio r of source pairs to target pictures
seeds: 3
pretraining: once
recipe: consistency_vkitti_kitti
rows:
  r = 7/4: {set: {stages.adapt.streams: {source: {batch: 14}, target: {batch: 4}}}}
  r = 9/2: {set: {stages.adapt.streams: {source: {batch: 18}, target: {batch: 2}}}}
  r = 6/5: {set: {stages.adapt.streams: {source: {batch: 12}, target: {batch: 5}}}}
  r = 8/15: {set: {stages.adapt.streams: {source: {batch: 16}, target: {batch: 15}}}}
  r = 2/1: {set: {stages.adapt.streams: {source: {batch: 24}, target: {batch: 6}}}}
tests: [kitti_50m]
columns: [abs_rel, sq_rel, rmse, rmse_log, d1, d2, d3, aligned.abs_rel, uncertainty.gradient]
published:
  source: the consistency paper, Table 4
  columns: [abs_rel, sq_rel, rmse, rmse_log, d1, d2, d3]  # the paper's uncertainty is on a scale that it does not define
  scores:
    kitti_50m:
      r = 7/4: [0.170, 1.092, 4.406, 0.241, 0.783, 0.918, 0.967]
      r = 9/2: [0.169, 1.115, 4.437, 0.240, 0.783, 0.918, 0.967]
      r = 6/5: [0.183, 1.441, 4.635, 0.252, 0.775, 0.912, 0.963]
      r = 8/15: [0.176, 1.153, 4.414, 0.243, 0.779, 0.915, 0.966]
      r = 2/1: [0.161, 1.028, 4.449, 0.237, 0.785, 0.918, 0.968]
