# Unordered pictures: from a masked view, predict what a moving average of the model sees in the whole one.
nets:
  average_encoder: {copy_of: encoder, follow: 0.01, frozen: true}
  average_decoder: {copy_of: decoder, features: average_encoder, follow: 0.01, frozen: true}

stages:
  adapt:
    streams:
      masked: {from: photos, augment: [flip, colour_jitter, patch_mask]}
    losses:
      masked:
        use: consistency
        space: log
        centred: true  # photos say nothing about metres
        anchor: photos.average_decoder.depth
        views: masked.decoder.depth
        warp: masked.warp
        visible: masked.visible
