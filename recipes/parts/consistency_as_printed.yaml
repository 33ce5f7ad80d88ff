# Turns a consistency recipe into the paper exactly as printed.
stages:
  adapt:
    streams:
      source:  # the empty corners of a rotation are no label
        augment:
          - flip
          - {use: rotate, degrees: 5}
          - {use: colour_jitter, brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.4, probability: 1}
      views:  # 13 operations at severity 7, always applied, after CutOut
        augment: [{use: randaugment, operations: printed, probability: 1, random_level: false, cutout_first: true}]
    losses:  # Eq. 8: equal halves, in metres, on the final depth map alone
      source: {weight: 0.5, unit: 1, pred: source.decoder.depth}
      consistency: {weight: 0.5, unit: 1, anchor: target.decoder.depth, views: views.decoder.depth}
      bottleneck: null
    optimizer: {reset_gradients: true}
    schedule: {use: linear_decay, epochs: 10, hold: 4, of: target}
