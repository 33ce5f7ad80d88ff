extends: ./source_only.yaml
also_run: [target.encoder]
