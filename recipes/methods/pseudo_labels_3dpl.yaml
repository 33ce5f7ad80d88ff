# The style-consistent half of 3D-PL (Yen et al., 2022), without its point-cloud completion.
# The pretrained model labels a target pixel if it says the same of a copy in the source's style.
extends: parts/protocol
nets:
  fixed_encoder: {copy_of: encoder, frozen: true}
  fixed_decoder: {copy_of: decoder, features: fixed_encoder, frozen: true}
  restyle: {use: fourier_style, beta: 0.05, image: parent.image, style_image: image}
stages:
  adapt:
    streams:
      styles: {from: target, image: source.image}  # pairs the two batches, which must be of one size
      restyled: {from: target, image: styles.restyle.image}
      view: {from: target, augment: [colour_jitter]}
    losses:
      pseudo_label:
        use: agreed_labels
        weight: 0.2
        pred: view.decoder.depths
        label_depth: target.fixed_decoder.depth
        second_depth: restyled.fixed_decoder.depth
      smoothness: {use: smoothness, weight: 0.001, depth: view.decoder.depth, image: target.image}
