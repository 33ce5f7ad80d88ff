# Built-in streets -> real video with no labels, scored on real LiDAR.
# The data root holds two folders of folder data: kitti_video (frames and a camera) and kitti_val (with depth too).
size: [128, 416]
max_depth: 80
source: {use: scenes, kind: street, look: varied, clips: 3000}
targets:
  kitti: {use: folder, path: kitti_video}
test:
  kitti: {use: folder, path: kitti_val, sequence: false, protocol: kitti_eigen_80m}
