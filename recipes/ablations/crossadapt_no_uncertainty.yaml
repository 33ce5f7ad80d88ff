# CrossAdapt, Table 1, "w/o u": every pixel of the reconstruction counts alike.
extends: crossadapt_1to2
losses:
  reconstruction: {guidance: 0, further_frames: null}
