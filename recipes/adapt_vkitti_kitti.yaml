# The methods of `zoo adapt` on the consistency paper's benchmark: Virtual KITTI -> KITTI video.
extends: [adapt/base, adapt/street, adapt/video, adapt/road, adapt/video_traffic]
data: vkitti_kitti
stages:
  pretrain: {schedule: {steps: 6000}}
  adapt: {schedule: {steps: 6000}}
score_before: adapt

demo:
  nets:
    encoder: {trainable: []}
    decoder: {widths: [32, 64, 128, 128]}
