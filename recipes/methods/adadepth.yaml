# AdaDepth (Kundu et al., 2018) with its content regulariser DCR: only the encoder's last stage adapts, adversarially.
extends: parts/protocol
nets:
  source_encoder: {copy_of: encoder, frozen: true}
  target_encoder: {copy_of: encoder, trainable: [layer4]}  # a ResNet's last stage
  target_decoder: {copy_of: decoder, features: target_encoder, frozen: true}
predict: target_decoder.depth
stages:
  adapt:
    losses:
      supervised: null  # labels only show the discriminator what depth looks like
      adversarial:
        objective: least_squares
        sees: log_depth
        real: source.depth
        mask: source.valid
        fake: target.target_decoder.depth
      feature_adversarial:
        use: adversarial
        objective: least_squares
        layers: 3
        real: source.source_encoder.features.-1
        fake: target.target_encoder.features.-1
      content:
        use: consistency
        weight: 2  # at the paper's 10 it pulls several times as hard as both discriminators
        anchor: target.source_encoder.features.-1
        views: target.target_encoder.features.-1
    optimizer: {groups: {target_encoder: {lr: 3e-5}}}
