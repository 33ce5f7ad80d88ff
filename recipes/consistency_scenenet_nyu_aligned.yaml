# consistency_scenenet_nyu with a detached and realigned anchor, masked fill and an ordinary rate.
extends: [consistency_scenenet_nyu, parts/consistency_aligned]
