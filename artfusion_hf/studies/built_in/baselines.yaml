description: >-
  ArtFusionNet against other classifiers, with every pretrained network frozen. Each gets three tries on validation,
  but for zero-shot, which has nothing to tune.
seeds: 3
variants:
  artfusionnet: {search: {learning_rate: [5.0e-4, 1.5e-3, 4.5e-3]}}
  siglip-zero-shot: {method: zero-shot, model: &encoder {use_cnn: false}}
  siglip-probe: &probe {method: probe, model: *encoder, search: {options.C: [0.001, 0.01, 0.1]}}
  siglip-svm: {method: svm, model: *encoder, search: {options.C: [1, 3, 10]}}
  siglip-knn: {method: knn, model: *encoder, search: {options.n_neighbors: [10, 20, 40]}}
  resnet-50: {<<: *probe, checkpoint: timm/resnet50.a1_in1k}
  efficientnet-b0: {<<: *probe, checkpoint: timm/efficientnet_b0.ra_in1k}
  vit-small: {<<: *probe, checkpoint: timm/vit_small_patch16_224.augreg_in21k_ft_in1k}
  deit-small: {<<: *probe, checkpoint: timm/deit_small_patch16_224.fb_in1k}
  swin-tiny: {<<: *probe, checkpoint: microsoft/swin-tiny-patch4-window7-224}
  # From scratch, at a size that a CPU can train. `tuned-baselines` has the original.
  vgg-32px:
    recipe:
      preset: fast
      model: {cnn_name: small_vgg, plain_cnn: true, image_size: 32, jpeg_quality: null, feature_dropout: 0}
      pretrained: false
      unfreeze: {1: 1.0}
      epochs: 5
    search: {backbone_learning_rate: [1.0e-4, 3.0e-4, 1.0e-3]}
