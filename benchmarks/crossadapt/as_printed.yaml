extends: [./crossadapt.yaml, parts/crossadapt_as_printed]
