# The consistency paper's "all synthetic" control: the source alone, without augmentation.
extends: consistency_vkitti_kitti
stages:
  pretrain: {streams: {source: {augment: []}}}
  adapt: null
