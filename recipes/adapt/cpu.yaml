# For a machine with no GPU. With its backbone frozen, a step costs about a third as much.
streams:
  source: {batch: 4}
  photos: {batch: 3}
  video: {batch: 3}
  tracked: {batch: 3}
nets:
  encoder: {trainable: []}
  decoder: {widths: [32, 64, 128, 128]}
stages:
  adapt: {streams: {source: {batch: 3}}}
