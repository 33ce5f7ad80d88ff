# The consistency paper, Table 8: the number of target streams, the clean one included.
title: The number of target streams, the clean one included
seeds: 3
pretraining: once
recipe: consistency_vkitti_kitti
rows:
  Two streams: {set: {stages.adapt.streams.views.copies: 1}}
  Three streams: {}
  Four streams: {set: {stages.adapt.streams.views.copies: 3}}
tests: [kitti_50m]
columns: [abs_rel, d1, aligned.abs_rel]
published:
  source: the consistency paper, Table 8
  columns: [abs_rel, d1]
  scores:
    kitti_50m:
      Two streams: [0.165, 0.779]
      Three streams: [0.161, 0.785]
      Four streams: [0.161, 0.786]
