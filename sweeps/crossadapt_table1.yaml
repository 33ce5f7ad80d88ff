# CrossAdapt, Table 1: KITTI to UAVid China and UAVid Germany.
title: KITTI to UAVid China and UAVid Germany
data: kitti_1to2
set: {metrics.photometric: photometric}
seeds: 3
rows:
  # The comparison methods share a protocol of their own, so they get a control and a CrossAdapt under it.
  Source only: methods/source_only
  Monodepth2: methods/monodepth2
  CoMoDA: methods/comoda
  MTKT: methods/mtkt
  CrossAdapt, shared protocol: methods/crossadapt
  CrossAdapt w/o r: ablations/crossadapt_no_reconstruction
  CrossAdapt w/o u: ablations/crossadapt_no_uncertainty
  CrossAdapt: crossadapt_1to2
columns: [photometric.l1_p, photometric.l1_n, photometric.s_p, photometric.s_n, abs_rel, aligned.abs_rel]
published:  # the paper's poses are learnt, and it does not say whether its S is halved
  source: CrossAdapt, Table 1
  columns: [photometric.l1_p, photometric.l1_n, photometric.s_p, photometric.s_n]
  scores:
    china:
      Monodepth2: [0.1230, 0.1261, 0.3181, 0.3226]
      CoMoDA: [0.1193, 0.1042, 0.2901, 0.3009]
      MTKT: [0.0812, 0.0833, 0.2216, 0.2305]
      CrossAdapt w/o r: [0.0910, 0.0907, 0.2270, 0.2299]
      CrossAdapt w/o u: [0.0629, 0.0651, 0.1876, 0.1841]
      CrossAdapt: [0.0620, 0.0513, 0.1702, 0.1788]
    germany:
      Monodepth2: [0.1861, 0.1873, 0.3909, 0.3981]
      CoMoDA: [0.1741, 0.1725, 0.3676, 0.3755]
      MTKT: [0.1785, 0.1680, 0.3601, 0.3761]
      CrossAdapt w/o r: [0.1801, 0.1795, 0.3644, 0.3606]
      CrossAdapt w/o u: [0.1581, 0.1526, 0.3511, 0.3537]
      CrossAdapt: [0.1468, 0.1541, 0.3488, 0.3412]
