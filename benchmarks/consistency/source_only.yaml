extends: ./aligned.yaml
stages:
  adapt:
    losses: {source: {use: l1}, consistency: null}
    optimizer: {lr: 1.5e-4}
