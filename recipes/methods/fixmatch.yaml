# FixMatch (Sohn et al., 2020) for depth, as in the consistency paper's Table 5: a strong view follows the clean one.
extends: parts/protocol
stages:
  adapt:
    streams:
      target: {augment: [], grad: false}
      view: {from: target, augment: [randaugment]}
    losses:
      pseudo_label:
        use: consistency
        weight: 0.25
        space: log
        anchor: target.decoder.depths
        views: view.decoder.depths
        warp: view.warp
        visible: view.visible
