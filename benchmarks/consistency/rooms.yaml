# Consistency regularisation and its controls, from built-in rooms to NYUv2. The data root holds nyu_train and nyu_val.
recipe: [consistency_scenenet_nyu_aligned, ./setting.yaml]
seeds: 3
pretraining: once
columns: [abs_rel, d1, aligned.abs_rel, aligned.scale, uncertainty.gradient, uncertainty.flip]
rows:
  Pretraining alone:
    set: {stages.adapt: null}
  Source only:
    set: &source_only
      stages.adapt.losses: {source: {use: l1}, consistency: null}
      stages.adapt.optimizer.lr: 1.5e-4
  BatchNorm only:
    set: {<<: *source_only, stages.adapt.also_run: [target.encoder]}
  The authors' form:  # 200 steps at this rate move a weight as far as the authors' 9,410 at 4e-8
    recipe: [consistency_scenenet_nyu, ./setting.yaml]
    set: {focal_scaling: true, stages.adapt.optimizer.lr: 2e-6}
  Aligned variant: {}
  L1 alone:
    set:
      stages.adapt.losses: {source: {use: l1}, consistency: null}
      stages.adapt.also_run: [target.encoder]
  Pairwise alone:
    set: {stages.adapt.losses.consistency: null, stages.adapt.also_run: [target.encoder]}
  L1 and consistency:
    set: {stages.adapt.losses.source.use: l1}
  Averaged anchor:  # the anchor comes from a moving average of the model, and the views may be mirrored
    set:
      nets.mean_encoder: {copy_of: encoder, frozen: true, follow: 0.01}
      nets.mean_decoder: {copy_of: decoder, frozen: true, follow: 0.01, features: mean_encoder}
      stages.adapt.optimizer.lr: 1.5e-4
      stages.adapt.streams.views.augment: [flip, {use: randaugment, cutout: 8}]
      stages.adapt.losses: {source: {use: l1}, consistency: {anchor: target.mean_decoder.depths}}
