# CrossAdapt, Table 1, "w/o r": no loss on target video.
extends: crossadapt_1to2
losses: {reconstruction: null}
learned_motion: null
