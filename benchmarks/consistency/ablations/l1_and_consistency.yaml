extends: ../aligned.yaml
stages: {adapt: {losses: {source: {use: l1}}}}
