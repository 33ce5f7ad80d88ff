# The consistency paper's aligned objective, as in consistency_vkitti_kitti_aligned, under the shared protocol.
extends: parts/protocol
stages:
  adapt:
    streams:
      target: {augment: [], grad: false}
      views: {from: target, copies: 2, augment: [randaugment]}
    losses:
      supervised: {use: pairwise_sum}
      consistency:
        use: consistency
        weight: 0.5
        space: log
        anchor: target.decoder.depths
        views: views.decoder.depths
        warp: views.warp
        visible: views.visible
