# The anchor comes from a moving average of the model, and the views may be mirrored.
extends: ../aligned.yaml
nets:
  mean_encoder: {copy_of: encoder, frozen: true, follow: 0.01}
  mean_decoder: {copy_of: decoder, frozen: true, follow: 0.01, features: mean_encoder}
stages:
  adapt:
    optimizer: {lr: 1.5e-4}
    streams: {views: {augment: [flip, {use: randaugment, cutout: 8}]}}
    losses:
      source: {use: l1}
      consistency: {anchor: target.mean_decoder.depths}
