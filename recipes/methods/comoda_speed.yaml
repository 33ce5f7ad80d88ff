# CoMoDA with its speed supervision, which holds the depth to metres. Needs poses for target and test video too.
extends: methods/comoda
stages:
  adapt:
    losses:
      speed: &speed {use: distance_travelled, weight: 0.02, motion: nearby.pose.motion, true_motion: nearby.motion}
  online:
    losses: {speed: *speed}
