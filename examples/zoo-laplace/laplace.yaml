# After `pip install examples/zoo-laplace`, no `plugins:` line is needed.
extends: crossadapt_1to3
losses:
  likelihood:
    use: laplace
    weight: 0.1
    pred: source.teacher.depth
    hidden: source.teacher.hidden
    truth: source.depth
    mask: source.valid
