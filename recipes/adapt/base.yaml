# What every recipe of `zoo adapt` starts from: DINOv2 learns depth from the source, then goes on beside the targets.
# Add a kind of scene, and one or more of photos, video and tracked.
streams:
  source: {batch: 24, augment: [flip, {use: colour_jitter, probability: 0.8}, blur, noise]}
  # Each is loaded only if the piece of its name is added.
  photos: {data: targets, batch: 12, augment: [flip]}
  video: {data: targets, batch: 12, augment: [flip, colour_jitter]}
  tracked: {data: targets, batch: 12, augment: [flip, colour_jitter]}

nets:
  encoder: {use: timm, model: vit_small_patch14_dinov2.lvd142m, resample: false}
  decoder: {use: fusion, features: encoder, widths: [64, 128, 256, 256]}

losses:
  supervised: {use: scale_invariant, pred: source.decoder.depth, truth: source.depth, mask: source.valid}
  edges: {use: gradient_matching, weight: 0.5, pred: source.decoder.depth, truth: source.depth, mask: source.valid}

stages:
  pretrain:
    optimizer: {use: muon, lr: 2e-3, groups: {encoder: {use: adamw, lr: 2e-5}}}
    schedule: {use: cosine, steps: 1900, warmup: 0.05}
  adapt:
    streams: {source: {batch: 12}}
    optimizer: {use: muon, lr: 1e-3, groups: {encoder: {use: adamw, lr: 1e-5}}}
    schedule: {use: cosine, steps: 1500, warmup: 0.05}

batchnorm: frozen  # for a backbone that has any
compile: false  # these stages are too short to repay it
predict: decoder.depth
