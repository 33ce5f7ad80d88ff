# A control for the consistency paper: its second stage at a rate of 0, so only BatchNorm statistics adapt.
extends: consistency_vkitti_kitti
stages:
  adapt: {optimizer: {lr: 0}, select: null}
