# What every method in this comparison shares: data, network, augmentation and steps.
data: ./data.yaml
nets:
  encoder: {use: timm, model: resnet18.tv_in1k}
  decoder: {use: monodepth, widths: [8, 16, 32, 64, 128], padding: zeros, initial_depth: 2.5}
stages:
  pretrain:
    streams:
      source:
        batch: 8
        augment: &augment [flip, {use: colour_jitter, probability: 0.8}, blur, noise, {use: randaugment, cutout: 8}]
    losses: {supervised: {space: log}}
    optimizer: {lr: 1.5e-3, groups: {encoder: {lr: 3e-4}}}
    schedule: {use: cosine, steps: 1500, warmup: 0.03}
    batchnorm: joint
  adapt:
    streams:
      source: {batch: 8, augment: *augment}
      target: {batch: 4}
      views: {augment: [{use: randaugment, cutout: 8}]}
    schedule: {steps: 200}
    select: null
