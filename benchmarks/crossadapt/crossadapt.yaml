extends: [crossadapt_1to3, ./common/setting.yaml]
