# Video: depth must explain the neighbouring frames.
nets:
  pose: {use: direct_alignment, reference: parent.plain, depth: parent.decoder.depth}

stages:
  adapt:
    streams:
      video: {data: targets, batch: 4, augment: [flip, colour_jitter]}
      nearby: {from: video, offsets: [-1, 1]}
    losses:
      reprojection:
        use: min_reprojection
        weight: 5
        depths: video.decoder.depth
        image: video.plain
        intrinsics: video.intrinsics
        frames: nearby.plain
        motion: nearby.pose.motion
