# Feature alignment by maximum mean discrepancy (Long et al., 2015), on the encoder's deepest map.
extends: parts/protocol
stages:
  adapt:
    losses:
      alignment: {use: mmd, weight: 0.1, source: source.encoder.features.-1, target: target.encoder.features.-1}
