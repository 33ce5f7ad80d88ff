# Video: depth must explain the neighbouring frames.
nets:
  pose: {use: direct_alignment, reference: parent.plain, depth: parent.decoder.depth}

stages:
  adapt:
    streams:
      nearby: {from: video, offsets: [-1, 1]}
    losses:
      reprojection:
        use: min_reprojection
        weight: 8
        depths: video.decoder.depth
        image: video.plain
        intrinsics: video.intrinsics
        frames: nearby.plain
        motion: nearby.pose.motion
