# MTKT (Saporta et al., 2021) for depth: a teacher and a discriminator for each target, and one student.
extends: parts/protocol
nets:
  teacher: {copy_of: decoder, per_target: true}  # `decoder` is the student
stages:
  adapt:
    losses:
      supervised: {pred: source.teacher.depths}
      adversarial:
        per_target: true
        fooling_weight: 0.01
        sees: relative_depth
        real: source.teacher.depth
        fake: target.teacher.depth
      distillation:
        use: depth_distillation
        weight: 0.1  # at the paper's 1 it pulls on the encoder harder than the labels
        start: 0.167
        teacher: target.teacher.depths
        student: target.decoder.depths
    optimizer: {groups: {adversarial: {lr: 1e-4, betas: [0.9, 0.99]}}}
