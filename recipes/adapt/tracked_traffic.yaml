# For `tracked` in streets. A car that keeps pace shows no parallax and would recede without end, so depth is tethered
# to the shape that it had before adaptation.
nets:
  earlier_encoder: {copy_of: encoder, frozen: true}
  earlier_decoder: {copy_of: decoder, features: earlier_encoder, frozen: true}

stages:
  adapt:
    losses:
      tracked_tether:
        use: consistency
        space: log
        centred: true
        slack: 0.2
        anchor: tracked.earlier_decoder.depth
        views: tracked.decoder.depth
