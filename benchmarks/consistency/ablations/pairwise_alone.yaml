extends: ../aligned.yaml
stages: {adapt: {losses: {consistency: null}}}
also_run: [target.encoder]
