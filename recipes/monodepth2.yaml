# Monodepth2 (Godard et al., 2019) as its paper trains it: KITTI video and no labels, so depth is relative.
# methods/monodepth2 is the same loss as a method of adaptation.
data:
  size: [192, 640]
  source: {use: kitti, split: eigen_train}  # no stream reads it
  targets:
    kitti: {use: kitti, split: eigen_train}
  test:
    kitti: {use: kitti, split: eigen_test, protocol: kitti_eigen_80m}

streams:
  target: {batch: 12, augment: [flip, colour_jitter]}
  nearby: {from: target, offsets: [-1, 1]}

nets:
  encoder: {use: timm, model: resnet18.tv_in1k}
  # The paper's sigmoid starts at 0.2, which the pose net's factor of 0.01 is made for.
  decoder: {use: monodepth, features: encoder, padding: reflect, initial_depth: 0.2}
  pose: {use: pose_net, model: resnet18.tv_in1k, reference: parent.image}

losses:
  reprojection:
    use: min_reprojection
    depths: target.decoder.depths
    image: target.plain
    intrinsics: target.intrinsics
    frames: nearby.plain
    motion: nearby.pose.motion

optimizer: {use: adam, lr: 1e-4}
schedule: {use: step_decay, epochs: 20, drop_at: [15], factor: 0.1}
batchnorm: running
predict: decoder.depth
scale: relative
focal_scaling: false

demo:
  nets:
    decoder: {widths: [8, 16, 32, 64, 128], padding: zeros}
  optimizer: {lr: 3e-4}
  schedule: {use: cosine, warmup: 0.05}
