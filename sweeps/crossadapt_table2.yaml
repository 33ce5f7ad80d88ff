# CrossAdapt, Table 2: KITTI to UAVid China, UAVid Germany and Virtual KITTI.
title: KITTI to UAVid China, UAVid Germany and Virtual KITTI
data: kitti_1to3
set: {metrics.photometric: photometric}
seeds: 3
rows:
  # The comparison methods share a protocol of their own, so they get a control and a CrossAdapt under it.
  Source only: methods/source_only
  Monodepth2: methods/monodepth2
  CoMoDA: methods/comoda
  MTKT: methods/mtkt
  CrossAdapt, shared protocol: methods/crossadapt
  CrossAdapt: crossadapt_1to3
columns: [photometric.l1_p, photometric.l1_n, photometric.s_p, photometric.s_n, abs_rel, aligned.abs_rel]
published:  # the paper's poses are learnt, and it does not say whether its S is halved
  source: CrossAdapt, Table 2
  columns: [photometric.l1_p, photometric.l1_n, photometric.s_p, photometric.s_n]
  scores:
    china:
      Monodepth2: [0.1487, 0.1401, 0.3590, 0.3574]
      CoMoDA: [0.1386, 0.1344, 0.3067, 0.3156]
      MTKT: [0.1345, 0.1509, 0.2687, 0.2459]
      CrossAdapt: [0.0918, 0.0927, 0.2141, 0.2108]
    germany:
      Monodepth2: [0.1762, 0.1705, 0.3921, 0.3700]
      CoMoDA: [0.1676, 0.1609, 0.3822, 0.3850]
      MTKT: [0.1887, 0.1654, 0.3709, 0.3885]
      CrossAdapt: [0.1531, 0.1676, 0.3596, 0.3677]
    vkitti:
      Monodepth2: [0.1648, 0.1732, 0.3390, 0.3371]
      CoMoDA: [0.1731, 0.1704, 0.3219, 0.3232]
      MTKT: [0.1666, 0.1796, 0.3395, 0.3368]
      CrossAdapt: [0.1634, 0.1681, 0.3183, 0.3210]
