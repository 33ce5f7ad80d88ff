# FixMatch for depth with colour changes alone, the other baseline of the consistency paper's Table 5.
extends: methods/fixmatch
stages:
  adapt: {streams: {view: {augment: [{use: randaugment, operations: colour}]}}}
