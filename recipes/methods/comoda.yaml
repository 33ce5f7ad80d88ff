# CoMoDA (Kuznietsov et al., 2021): adapts on each test video, scoring a frame before it learns from it.
# Needs target and test video with intrinsics.
extends: methods/monodepth2
stages:
  adapt:  # the depth net trains as in source_only; target video teaches only the pose net
    streams: {target: {grad: false}}
  online:
    online: target
    streams:
      source: {batch: 3}  # the replay
      target: {batch: 1, augment: []}
      nearby: {from: target, offsets: [-1, 1]}
    losses:
      adversarial: null
      reprojection:
        use: min_reprojection
        weight: 2
        depths: target.decoder.depths
        image: target.plain
        intrinsics: target.intrinsics
        frames: nearby.plain
        motion: nearby.pose.motion
    optimizer: {lr: 1e-4, groups: {encoder: {lr: 3e-5}}}
    schedule: {use: constant, steps: 1, warmup: 0}
    batchnorm: frozen
