description: Attempts to make adaptive fusion, dilation and pyramid pooling earn their place in `base`.
split: validation
seeds: 3
variants:
  full: {}
  freer-gate: {model: {fusion_reach: 1.0}}
  richer-context: {model: {dilations: [1, 1, 2], pyramid_bins: [1, 2, 3]}}
  all-three-off: {model: {use_fusion: false, use_dilation: false, use_pyramid_pooling: false}}
