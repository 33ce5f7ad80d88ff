extends: [consistency_scenenet_nyu_aligned, ./common/setting.yaml]
stages: {pretrain: null}
