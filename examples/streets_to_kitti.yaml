# Built-in streets -> real video with no labels, scored on real LiDAR.
#   zoo run examples/streets_to_kitti.yaml --data-root DIR
# DIR holds two folders of folder data: kitti_video (frames and a camera) and kitti_val (with depth too).
extends: crossadapt_1to3
data: ./streets_to_kitti_data.yaml
schedule: {steps: 5000}
metrics: {uncertainty: gradient_uncertainty}  # the scored pictures have no neighbours to take it from
