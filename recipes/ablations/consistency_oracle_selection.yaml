# The consistency paper with its checkpoint chosen by target labels, as the authors' code does. An oracle.
# Their score is the sum of four errors on the validation frames; this is AbsRel on the target's own.
extends: consistency_vkitti_kitti
oracle: true
stages:
  adapt: {select: {use: depth_errors, score: abs_rel}}
