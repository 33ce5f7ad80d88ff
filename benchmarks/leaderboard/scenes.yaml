# Every method under one protocol, from built-in streets to three built-in targets, on two CPU cores.
title: Built-in streets to three built-in targets
data: scenes_looks
with: ./cpu.yaml
seeds: 3
pretraining: once
rows:
  Source only: methods/source_only
  Monodepth2: methods/monodepth2
  MTKT: methods/mtkt
  CoMoDA: methods/comoda
  T2Net: methods/t2net
  AdaDepth: methods/adadepth
  FixMatch: methods/fixmatch
  FixMatch, colour only: methods/fixmatch_colour
  3D-PL, 2D half: methods/pseudo_labels_3dpl
  FDA: methods/fda
  MMD: methods/mmd
  CrossAdapt: methods/crossadapt
  Consistency: methods/consistency
