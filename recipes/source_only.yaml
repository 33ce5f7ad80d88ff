# The control for CrossAdapt: its network, supervision and schedule, with no target data.
extends: crossadapt_1to3
streams: {target: null, nearby: null, further: null}
nets: {student: null, pose: null}
losses: {adversarial: null, distillation: null, imitation: null, reconstruction: null}
predict: teacher.depth
learned_motion: null
