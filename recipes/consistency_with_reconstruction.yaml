# Both papers at once: consistency on perturbed views, and uncertainty-guided reconstruction on video.
extends: consistency_vkitti_kitti_aligned
nets:
  pose: {use: pose_regressor, features: encoder, reference: parent.encoder, depth: parent.decoder.depth}
stages:
  adapt:
    streams:
      nearby: {from: target, offsets: [-1, 1]}
    losses:
      reconstruction:
        use: uncertainty_reconstruction
        depth: target.decoder.depth
        image: target.plain
        intrinsics: target.intrinsics
        frames: nearby.plain
        motion: nearby.pose.motion
