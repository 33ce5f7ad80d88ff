extends: ./source_only.yaml
batchnorm: joint
