# Video with poses: as `video`, and the distance travelled gives the scale.
nets:
  pose: {use: direct_alignment, reference: parent.plain, depth: parent.decoder.depth}

stages:
  adapt:
    streams:
      tracked_nearby: {from: tracked, offsets: [-1, 1]}
    losses:
      tracked_reprojection:
        use: min_reprojection
        weight: 20
        depths: tracked.decoder.depth
        image: tracked.plain
        intrinsics: tracked.intrinsics
        frames: tracked_nearby.plain
        motion: tracked_nearby.pose.motion
      distance: {use: distance_travelled, weight: 0.2, motion: tracked_nearby.pose.motion, true_motion: tracked_nearby.motion}
