# Detaches and realigns the anchor of a consistency recipe, and masks the fill. docs/results.md has its scores.
batchnorm: joint
focal_scaling: true
stages:
  adapt:
    streams:
      source:
        augment:
          - flip
          - {use: rotate, degrees: 5}
          - {use: colour_jitter, brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.4, probability: 1}
    losses:
      source: {weight: 1, space: log, scales: mean, pred: source.decoder.depths, resized: predictions}
      consistency: {weight: 0.5, space: log, scales: mean, detach: true, warp: views.warp, visible: views.visible}
      bottleneck: null
    optimizer: {lr: 3e-5, reset_gradients: true}
    schedule: {use: cosine, warmup: 0.05}
    precision: auto
    select: null
