# CrossAdapt with covariance matching in the place of its discriminator.
extends: crossadapt_1to3
plugins: [./coral.py]
losses:
  adversarial: null
  coral: {use: coral, weight: 0.5, source: source.teacher.hidden, target: target.teacher.hidden}
