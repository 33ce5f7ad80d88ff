# Indoors. Hand-held cameras often look steeply down.
data: {max_depth: 10, source: {pitch: [0, 40]}}
nets:
  encoder: {trainable: []}  # trained on built-in rooms, it judges the size of real ones worse
  decoder: {initial_depth: 2.5}
