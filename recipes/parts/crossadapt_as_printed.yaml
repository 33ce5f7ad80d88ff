# Undoes every "mended:" line of a CrossAdapt recipe.
nets: {student: {follow: null}}
losses:
  supervised: {space: linear, unit: 80}  # the paper gives no unit; this one fits its claim of balanced terms
  adversarial: {weight: 0.1, fooled: both}
  reconstruction: {weight: 0.01}
batchnorm: joint
