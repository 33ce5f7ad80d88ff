# The consistency paper's "all real" reference. An oracle: it trains on the target's labels.
extends: ablations/consistency_all_synthetic
oracle: true
stages:
  pretrain: {streams: {source: {data: targets}}}
