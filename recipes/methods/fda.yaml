# FDA (Yang and Soatto, 2020): learn depth on source pictures with the low-frequency amplitudes of the target's.
extends: parts/protocol
nets:
  restyle: {use: fourier_style, beta: 0.05, image: parent.image, style_image: image}
stages:
  adapt:
    streams:
      styles: {from: source, image: target.image}  # pairs the two batches, which must be of one size
      restyled: {from: source, image: styles.restyle.image}
    losses:
      supervised: {pred: restyled.decoder.depths}
