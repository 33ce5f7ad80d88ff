extends: [consistency_scenenet_nyu_aligned, ./setting.yaml]
stages: {adapt: null}
