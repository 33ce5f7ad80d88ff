# CrossAdapt, Table 2: KITTI -> UAVid China, UAVid Germany and Virtual KITTI.
# "gap:" fills in what the paper omits or what cannot train as printed. "mended:" changes what it prints, because
# that lost to source-only training; crossadapt_1to3_as_printed undoes those. See docs/methods.md.
data: kitti_1to3

streams:  # gap: batch, augmentation, optimiser and length are Monodepth2's
  source: {batch: 12, augment: [flip, colour_jitter]}
  target: {batch: 12, augment: [flip, colour_jitter]}  # one target a step, in turn
  nearby: {from: target, offsets: [-1, 1]}
  further: {from: target, offsets: [-2, 2], grad: false}

nets:
  encoder: {use: timm, model: resnet18.tv_in1k}
  teacher: {use: monodepth, features: encoder}  # gap: a log-depth head, and zero padding for speed
  student: {copy_of: teacher, follow: 0.05}  # mended: also drawn to the teacher's weights, as it lags otherwise
  pose: {use: pose_regressor, features: encoder, reference: parent.encoder, depth: parent.teacher.depth}

losses:
  supervised:  # Eq. 1
    use: l2
    space: log  # mended: in metres, the far pixels decide it
    pred: source.teacher.depths
    truth: source.depth
    mask: source.valid
  adversarial:  # Eq. 2-4. gap: each side learns from its own term only
    use: adversarial
    weight: 0.001  # mended: 0.1 pulls as hard as the labels, towards a street's layout
    fooled: target  # mended: the paper fools on the source too
    real: source.teacher.hidden
    fake: target.teacher.hidden
  distillation:  # Eq. 5
    use: distillation
    weight: 0.1
    teacher: target.teacher.hidden
    student: target.student.hidden
  imitation:  # gap: Eq. 5 never reaches the student's depth head
    use: depth_distillation
    weight: 0.03
    teacher: [source.teacher.depths, target.teacher.depths]
    student: [source.student.depths, target.student.depths]
  reconstruction:  # Eq. 6-11. gap: the uncertainty is detached, and the motion to +-2 is twice that to +-1
    use: uncertainty_reconstruction
    weight: 1  # mended: at 0.01 its gradient on the depth is 1/500 of the labels'
    guidance: 0.01
    smoothness: 0.001
    depth: target.teacher.depth
    image: target.plain
    intrinsics: target.intrinsics
    frames: nearby.plain
    motion: nearby.pose.motion
    further_frames: further.plain

optimizer: {use: adam, lr: 1e-4}
schedule: {use: step_decay, epochs: 20, drop_at: [15], factor: 0.1}
batchnorm: frozen  # mended: so that statistics do not follow each step's target
predict: student.depth

metrics: {photometric: photometric}
learned_motion: nearby.pose.motion

demo:  # a few hundred steps need higher rates, and narrower layers fit more of them in
  nets:
    teacher: {widths: [8, 16, 32, 64, 128]}
  losses:
    adversarial: {width: 16}
  optimizer:
    lr: 1.5e-3
    groups: {encoder: {lr: 3e-4}, pose: {lr: 4e-4}, adversarial: {lr: 2e-4}}
  schedule: {use: cosine, warmup: 0.05}
