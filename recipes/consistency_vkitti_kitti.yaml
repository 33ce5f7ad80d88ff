# The consistency paper as its authors ran it: Virtual KITTI -> KITTI.
# "code:" marks what their code does and the paper does not say. `parts/consistency_as_printed` undoes all of those.
data: vkitti_kitti

nets:
  encoder: {use: t2net_encoder, padding: reflect}
  decoder: {use: t2net_decoder, features: encoder, slope: encoder, padding: reflect, max_depth: 80}
predict: decoder.depth
focal_scaling: false  # the paper scores the network's metres as they are
batchnorm: running  # as in plain PyTorch: statistics are whatever the last training batches left
metrics: {uncertainty: gradient_uncertainty}

stages:
  pretrain:  # the paper gives no batch size or augmentation strengths; these are the second stage's
    streams:
      source:
        batch: 12
        augment:
          - flip
          - {use: rotate, degrees: 5}
          - &jitter {use: colour_jitter, brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.4, probability: 1}
          - {use: cutmix, alpha: 0.5}
    losses:
      supervised: {use: l1, pred: source.decoder.depths, truth: source.depth, mask: source.valid}  # Eq. 9
    optimizer: {use: adam, lr: 4e-3}
    schedule: {use: constant, epochs: 250}

  adapt:  # one pass over 24 + 6 + 2 x 6 = 42 images; r is source pairs over target images, 12 / 6
    streams:
      source:
        batch: 24
        augment: [flip, {use: rotate, degrees: 5, mask_corners: false}, *jitter]  # code: empty corners are 0 m
      target: {batch: 6}
      views: {from: target, copies: 2, augment: [{use: randaugment, n: 1, m: 7}]}  # code: level 1-6, half the time
    losses:
      # code: distances are 10 x L1 in tanh units of 40 m, summed over scales, and the source counts twice.
      source:  # Eq. 4-7
        use: pairwise_sum
        weight: 20
        unit: 40
        pred: source.decoder.depths.0:3
        truth: source.depth
        mask: source.valid
        scales: sum
        resized: labels
      consistency:  # Eq. 2-3; code: the anchor is neither detached nor moved with the views
        use: consistency
        weight: 10
        unit: 40
        anchor: target.decoder.depths
        views: views.decoder.depths
        scales: sum
        detach: false
      bottleneck:  # code: the deepest features are held consistent too
        use: consistency
        weight: 10
        anchor: target.encoder.features.-1
        views: views.encoder.features.-1
        detach: false
    optimizer: {use: adam, lr: 4e-8, reset_gradients: false}  # code: each step uses the sum of all gradients
    schedule: {use: constant, epochs: 10, steps: 9410}  # code: no decay, and 941 steps an epoch
    precision: fp32  # bf16 weights would not show steps this small
    # The paper selects without labels, as here. Its code uses them: see ablations/consistency_oracle_selection.
    select: {use: gradient_uncertainty, score: uncertainty.gradient, checks: 10, pictures: 888}

demo:
  nets:
    encoder: {width: 8, padding: zeros}
    decoder: {width: 8, padding: zeros}
  stages:
    adapt: {select: {checks: 3, pictures: 16}}
