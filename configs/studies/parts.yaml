description: Attempts to make adaptive fusion, dilation and pyramid pooling earn their place in `base`.
split: validation
seeds: 3
variants:
  all-three-off: {model: {use_fusion: false, use_dilation: false, use_pyramid_pooling: false}}
  full: {}
  freer-gate: {model: {fusion_reach: 1.0}}
  richer-context: {model: {dilations: [1, 1, 2], pyramid_bins: [1, 2, 3]}}
  leaner-context: {model: {dilations: [1], pyramid_bins: [1]}}
  stronger-decay: {weight_decay: 3.0}
