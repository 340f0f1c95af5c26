description: What each part of ArtFusionNet adds, found by switching it off.
variants:
  full: {}
  no-transformer: {model: {use_transformer: false}}
  no-cnn: {model: {use_cnn: false}}
  no-fusion: {model: {use_fusion: false}}
  no-dilation: {model: {use_dilation: false}}
  no-pyramid-pooling: {model: {use_pyramid_pooling: false}}
