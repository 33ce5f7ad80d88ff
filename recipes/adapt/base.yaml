# What every recipe of `zoo adapt` starts from: DINOv2 learns depth from the source, then goes on beside the targets.
# Add a kind of scene, and one or more of photos, video and tracked.
streams:
  source: {batch: 24, augment: [flip, {use: colour_jitter, probability: 0.8}, blur, noise]}

nets:
  encoder: {use: timm, model: vit_small_patch14_dinov2.lvd142m, resample: false}
  decoder: {use: fusion, features: encoder}

losses:
  supervised: {use: scale_invariant, pred: source.decoder.depth, truth: source.depth, mask: source.valid}
  edges: {use: gradient_matching, weight: 0.5, pred: source.decoder.depth, truth: source.depth, mask: source.valid}

stages:
  pretrain:
    optimizer: {use: adamw, lr: 1e-3, groups: {encoder: {lr: 3e-5}}}
    schedule: {use: cosine, steps: 1900, warmup: 0.05}
  adapt:
    optimizer: {use: adamw, lr: 3e-4, groups: {encoder: {lr: 2e-5}}}
    schedule: {use: cosine, steps: 1500, warmup: 0.05}

batchnorm: frozen
predict: decoder.depth
