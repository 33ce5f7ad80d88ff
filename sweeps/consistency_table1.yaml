# The consistency paper, Table 1: Virtual KITTI to KITTI, to 80 m.
title: Virtual KITTI to KITTI
seeds: 3
rows:
  All synthetic: ablations/consistency_all_synthetic
  All real: ablations/consistency_all_real
  Consistency: consistency_vkitti_kitti
  # The comparison methods have a backbone and a budget of their own, so they get their own control.
  Source only: methods/source_only
  AdaDepth: methods/adadepth
  T2Net: methods/t2net
  3D-PL, 2D half: methods/pseudo_labels_3dpl
tests: [kitti_80m]
columns: [abs_rel, sq_rel, rmse, rmse_log, d1, d2, d3, aligned.abs_rel]
published:
  source: the consistency paper, Tables 1 and 2
  columns: [abs_rel, sq_rel, rmse, rmse_log, d1, d2, d3]
  scores:
    kitti_80m:
      Eigen et al. 2014, supervised: [0.203, 1.548, 6.307, 0.282, 0.702, 0.890, 0.958]
      Liu et al. 2016, supervised: [0.202, 1.614, 6.523, 0.275, 0.678, 0.895, 0.965]
      Zhou et al. 2017: [0.208, 1.768, 6.856, 0.283, 0.678, 0.885, 0.957]
      Zhou et al. 2017, with Cityscapes: [0.198, 1.836, 6.565, 0.275, 0.718, 0.901, 0.960]
      All synthetic: [0.253, 2.303, 6.953, 0.328, 0.635, 0.856, 0.937]
      All real: [0.158, 1.151, 5.285, 0.238, 0.811, 0.934, 0.970]
      AdaDepth: [0.214, 1.932, 7.157, 0.295, 0.665, 0.882, 0.950]
      T2Net: [0.182, 1.611, 6.216, 0.265, 0.749, 0.898, 0.959]
      3D-PL: [0.169, 1.371, 6.037, 0.256, 0.759, 0.904, 0.961]
      Consistency: [0.168, 1.347, 6.002, 0.254, 0.769, 0.907, 0.961]
    kitti_50m:
      Garg et al. 2016: [0.169, 1.080, 5.104, 0.273, 0.740, 0.904, 0.962]
      All synthetic: [0.244, 1.771, 5.354, 0.313, 0.647, 0.866, 0.943]
      All real: [0.151, 0.856, 4.043, 0.227, 0.824, 0.940, 0.973]
      AdaDepth: [0.203, 1.734, 6.251, 0.284, 0.687, 0.899, 0.958]
      T2Net: [0.168, 1.199, 4.674, 0.243, 0.772, 0.912, 0.966]
      3D-PL: [0.162, 1.049, 4.463, 0.239, 0.776, 0.916, 0.968]
      Consistency: [0.161, 1.028, 4.449, 0.237, 0.785, 0.918, 0.968]
