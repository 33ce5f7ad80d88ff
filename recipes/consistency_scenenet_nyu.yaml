# The consistency paper indoors: SceneNet RGB-D -> NYUv2.
# The authors published no indoor code, so this is their outdoor set-up with depths to 8 m in place of 80.
extends: consistency_vkitti_kitti
data: scenenet_nyu
nets:
  decoder: {max_depth: 8}
stages:
  adapt:
    losses: {source: {unit: 4}, consistency: {unit: 4}}
    schedule: {epochs: 10}
    select: {pictures: 1000}
