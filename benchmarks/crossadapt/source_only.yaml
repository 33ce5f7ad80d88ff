extends: ./crossadapt.yaml
losses: {adversarial: null, distillation: null, imitation: null, reconstruction: null}
optimizer: {groups: {adversarial: null}}
predict: teacher.depth
