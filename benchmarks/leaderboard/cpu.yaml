# Shrinks any recipe of methods/ for two CPU cores: `extends: [methods/fda, ./cpu.yaml]`.
# Name other data before this part, as a data file brings its own size.
data: {size: [48, 160]}
streams: {source: {batch: 4}, target: {batch: 4}}
nets:  # a net that a method does not use is never built
  decoder: {widths: [8, 16, 32, 64, 128]}
  pose: {use: pose_net, model: test_resnet.r160_in1k, width: 64}
  pose_head: {use: pose_regressor, width: 64}
  translator: {use: translator, width: 8, blocks: 3}
losses: {adversarial: {width: 16}}
stages:
  pretrain:
    optimizer: {lr: 1.5e-3, groups: {encoder: {lr: 3e-4}}}
    schedule: {steps: 1000}
  adapt:
    optimizer: {lr: 5e-4, groups: {encoder: {lr: 1e-4}}}
    schedule: {steps: 90}
