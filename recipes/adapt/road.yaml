# Street video without poses: the camera's height above the road gives the scale, which video alone lets drift.
stages:
  adapt:
    losses:
      height:
        use: road_height
        weight: 0.5
        metres: 1.65
        depth: video.decoder.depth
        intrinsics: video.intrinsics
        depth_factor: video.depth_factor
