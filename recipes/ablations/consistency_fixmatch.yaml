# The consistency paper, Table 5: one strong view follows a fixed pseudo-label, with no source loss.
extends: consistency_vkitti_kitti
stages:
  adapt:
    streams: {views: {copies: 1}}
    losses:
      source: null
      bottleneck: null
      consistency: {detach: true, warp: views.warp, visible: views.visible}
