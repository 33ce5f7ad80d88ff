# CrossAdapt with covariance matching in the place of its discriminator.
extends: crossadapt_1to3
plugins: [./coral.py]
losses:
  coral:
    use: coral
    source: source.teacher.hidden
    target: target.teacher.hidden
  adversarial: null
