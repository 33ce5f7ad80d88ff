# Video: depth must explain the neighbouring frames.
nets:
  pose: {use: direct_alignment, reference: parent.plain, depth: parent.decoder.depth}
  earlier_encoder: {copy_of: encoder, frozen: true}
  earlier_decoder: {copy_of: decoder, features: earlier_encoder, frozen: true}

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
      tether:  # to the earlier shape, or traffic that keeps pace would recede without end
        use: consistency
        space: log
        centred: true
        slack: 0.3
        anchor: video.earlier_decoder.depth
        views: video.decoder.depth
