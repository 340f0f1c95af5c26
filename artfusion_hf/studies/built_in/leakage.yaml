description: >-
  One model under three ways of splitting. The copies are the two flips and three quarter turns of each painting.
  Made before the split, they put the same painting on both sides; split-then-augment is the control.
seeds: 3
variants:
  artist-disjoint: {protocol: artist}
  image-level: {protocol: image}
  split-then-augment: {protocol: image, copies: 5}
  augment-then-split: {protocol: augment-then-split, copies: 5}
