# CrossAdapt against source-only training, from built-in streets to three built-in targets.
recipe: [crossadapt_1to3, ./setting.yaml]
seeds: 3
columns: [abs_rel, aligned.abs_rel, photometric.l1_p, photometric.l1_n, photometric.s_p, photometric.s_n]
rows:
  Source only:
    set: &source_only
      losses: {adversarial: null, distillation: null, imitation: null, reconstruction: null}
      optimizer.groups.adversarial: null
      predict: teacher.depth
  Source only, batch statistics:
    set: {<<: *source_only, batchnorm: joint}
  CrossAdapt as printed: [crossadapt_1to3, ./setting.yaml, parts/crossadapt_as_printed]
  CrossAdapt, mended: {}
