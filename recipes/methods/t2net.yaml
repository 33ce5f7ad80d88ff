# T2Net (Zheng et al., 2018): learn depth on source pictures that a translator has made to look like the target's.
extends: parts/protocol
nets:
  translator: {use: translator}
stages:
  adapt:
    streams:
      translated: {from: source, image: source.translator.image}
    losses:
      supervised: {pred: translated.decoder.depths}  # trains the translator too
      identity: {use: l1, weight: 0.5, pred: target.translator.image, truth: target.image}
      adversarial: {objective: least_squares, fooling_weight: 0.05, real: target.image, fake: translated.image}
      feature_adversarial:
        use: adversarial
        objective: least_squares
        layers: 3
        fooling_weight: 0.005
        real: target.encoder.features.-1
        fake: translated.encoder.features.-1
      smoothness: {use: smoothness, weight: 0.001, depth: target.decoder.depth, image: target.image}
    optimizer:
      groups:
        translator: {betas: [0.5, 0.9]}
        adversarial: &discriminator {betas: [0.5, 0.9], every: 5}
        feature_adversarial: *discriminator
