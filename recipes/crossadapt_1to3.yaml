# CrossAdapt, Table 2: KITTI -> UAVid China, UAVid Germany and Virtual KITTI.
data: kitti_1to3

streams:
  source: {batch: 12, augment: [flip, colour_jitter]}
  target: {batch: 12, augment: [flip, colour_jitter]}
  nearby: {from: target, offsets: [-1, 1]}
  further: {from: target, offsets: [-2, 2], grad: false}

nets:
  encoder: {use: timm, model: resnet18.tv_in1k}
  teacher: {use: monodepth, features: encoder}
  student: {copy_of: teacher}
  pose: {use: pose_regressor, features: encoder, reference: parent.encoder, depth: parent.teacher.depth}

losses:
  supervised: {use: l2, pred: source.teacher.depths, truth: source.depth, mask: source.valid, unit: 80}
  adversarial: {use: adversarial, weight: 0.1, real: source.teacher.hidden, fake: target.teacher.hidden}
  distillation: {use: distillation, weight: 0.1, teacher: target.teacher.hidden, student: target.student.hidden}
  imitation:
    use: depth_distillation
    weight: 0.1
    teacher: [source.teacher.depths, target.teacher.depths]
    student: [source.student.depths, target.student.depths]
  reconstruction:
    use: uncertainty_reconstruction
    weight: 0.01
    depth: target.teacher.depth
    image: target.plain
    intrinsics: target.intrinsics
    frames: nearby.plain
    motion: nearby.pose.motion
    further_frames: further.plain

optimizer: {use: adam, lr: 1e-4}
schedule: {use: step_decay, epochs: 20, drop_at: [15], factor: 0.1}
predict: student.depth
metrics: {photometric: photometric}
learned_motion: nearby.pose.motion
