# CrossAdapt's mended objective, as in crossadapt_1to3, under the shared protocol. Needs video with intrinsics.
extends: parts/protocol
nets:
  student: {copy_of: decoder, follow: 0.05}  # `decoder` is the teacher
  pose_head: {use: pose_regressor, features: encoder, reference: parent.encoder, depth: parent.decoder.depth}
predict: student.depth
stages:
  adapt:
    streams:
      target: {augment: [flip, colour_jitter]}
      nearby: {from: target, offsets: [-1, 1]}
      further: {from: target, offsets: [-2, 2], grad: false}
    losses:
      adversarial: {weight: 0.001, real: source.decoder.hidden, fake: target.decoder.hidden}
      distillation: {use: distillation, weight: 0.1, teacher: target.decoder.hidden, student: target.student.hidden}
      imitation:
        use: depth_distillation
        weight: 0.03
        teacher: [source.decoder.depths, target.decoder.depths]
        student: [source.student.depths, target.student.depths]
      reconstruction:
        use: uncertainty_reconstruction
        depth: target.decoder.depth
        image: target.plain
        intrinsics: target.intrinsics
        frames: nearby.plain
        motion: nearby.pose_head.motion
        further_frames: further.plain
    optimizer: {groups: {adversarial: {lr: 1e-4}}}
