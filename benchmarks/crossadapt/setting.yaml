# What every method in this comparison shares: the demo's network and rates, for twice its steps.
data: scenes_1to3
streams: {source: {batch: 4}, target: {batch: 4}}
nets: {teacher: {widths: [8, 16, 32, 64, 128]}}
losses: {adversarial: {width: 16}}
optimizer:
  lr: 1.5e-3
  groups: {encoder: {lr: 3e-4}, pose: {lr: 4e-4}, adversarial: {lr: 2e-4}}
schedule: {use: cosine, steps: 600, warmup: 0.05}
log_every: 100
log_gradients: true
