# What every recipe in methods/ shares: data, network, pretraining, and the batches, rates and length of adaptation.
# A method adds to `stages.adapt` and leaves the rest alone, so that one pretraining serves them all.
data: vkitti_kitti

streams:
  source: {batch: 12, augment: [flip, colour_jitter]}
  target: {batch: 12, augment: [flip]}  # one target a step, in turn

nets:
  encoder: {use: timm, model: resnet18.tv_in1k}
  decoder: {use: monodepth, features: encoder}
predict: decoder.depth

losses:
  supervised: {use: l1, space: log, pred: source.decoder.depths, truth: source.depth, mask: source.valid}
  adversarial: {use: adversarial, width: 64}  # sized here for all methods; off until a stage gives it inputs

optimizer: {use: adam}
schedule: {use: cosine, warmup: 0.05}

stages:
  pretrain:
    losses: {adversarial: null}
    optimizer: {lr: 3e-4, groups: {encoder: {lr: 1e-4}}}
    schedule: {steps: 30000}
    batchnorm: running  # `joint` settles only the nets that predict, and those differ between methods
  adapt:
    losses: {adversarial: null}
    optimizer: {lr: 1e-4, groups: {encoder: {lr: 3e-5}}}
    schedule: {steps: 10000}
    batchnorm: frozen  # or every method would also adapt its statistics, which alone changes the scores

demo:  # a few hundred steps need higher rates, and narrower layers fit more of them in
  nets:
    decoder: {widths: [8, 16, 32, 64, 128]}
    pose: {width: 64}
    pose_head: {width: 64}
    translator: {width: 8, blocks: 3}
  losses: {adversarial: {width: 16}}
  stages:
    pretrain: {optimizer: {lr: 1.5e-3, groups: {encoder: {lr: 3e-4}}}}
    adapt: {optimizer: {lr: 5e-4, groups: {encoder: {lr: 1e-4}}}}
