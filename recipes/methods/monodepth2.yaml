# Monodepth2 (Godard et al., 2019) on target video, beside the source's labels. Needs video with intrinsics.
extends: parts/protocol
nets:
  pose: {use: pose_net, reference: parent.image, depth: parent.decoder.depth}
stages:
  adapt:
    streams:
      target: {augment: [flip, colour_jitter]}
      nearby: {from: target, offsets: [-1, 1]}
    losses:
      reprojection:
        use: min_reprojection
        weight: 2
        depths: target.decoder.depths
        image: target.plain
        intrinsics: target.intrinsics
        frames: nearby.plain
        motion: nearby.pose.motion
