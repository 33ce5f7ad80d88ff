data:
  size: [32, 32]
  max_depth: 80.0
  source: {use: scenes, kind: street, look: varied, layout: mixed, split: train, seed: 0, clips: 4, frames: 1, fit: stretch}
  targets:
    game: {use: scenes, kind: street, look: game, layout: mixed, split: train, seed: 0, clips: 1, frames: 4, fit: stretch}
  test: {}
nets:
  encoder: {use: t2net_encoder, width: 1, padding: zeros, frozen: false}
  decoder:
    use: monodepth
    widths: [2, 2, 2, 2, 2]
    scales: 1
    padding: zeros
    initial_depth: 10.0
    features: encoder
    frozen: false
  pose: {use: pose_regressor, width: 2, scale: 0.01, features: encoder, reference: parent.encoder, depth: parent.decoder.depth,
    frozen: false}
streams:
  source:
    batch: 2
    data: source
    grad: true
    augment: []
  target:
    batch: 2
    data: targets
    grad: true
    augment: []
  nearby:
    from: target
    offsets: [-1, 1]
    grad: true
    augment: []
losses:
  labels: {use: l2, space: log, unit: 1.0, scales: mean, resized: predictions, pred: source.decoder.depth, truth: source.depth,
    weight: 1.0, start: 0.0}
  adversarial: {use: adversarial, fooling_weight: 1.0, fooled: target, width: 1, real: source.decoder.hidden, fake: target.decoder.hidden,
    weight: 1.0, start: 0.0}
  video: {use: uncertainty_reconstruction, guidance: 0.01, smoothness: 0.001, ssim: 0.0, combine: sum, depth: target.decoder.depth,
    image: target.plain, frames: nearby.plain, motion: nearby.pose.motion, intrinsics: target.intrinsics, weight: 1.0, start: 0.0}
optimizer:
  use: sgd
  lr: 0.02
  momentum: 0.9
  weight_decay: 0.0
  nesterov: false
  groups: {}
schedule: {use: constant, steps: 4, warmup: 0.0}
batchnorm: joint
precision: fp32
metrics:
  depth_errors: {use: depth_errors}
predict: decoder.depth
seed: 0
oracle: false
focal_scaling: true
compile: auto
log_every: 1
log_gradients: false
checkpoint_minutes: 1.0e-09
