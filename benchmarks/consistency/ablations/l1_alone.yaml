extends: ../aligned.yaml
stages: {adapt: {losses: {source: {use: l1}, consistency: null}}}
also_run: [target.encoder]
