# 200 steps at this rate move a weight as far as the authors' 9,410 at 4e-8.
extends: [consistency_scenenet_nyu, ./common/setting.yaml]
focal_scaling: true
stages:
  pretrain: null
  adapt: {optimizer: {lr: 2e-6}}
