description: >-
  ArtFusionNet against other networks at their published sizes, all fine-tuned. Each gets three tries on validation.
  Meant for a GPU.
seeds: 3
recipe: fine-tune
variants:
  artfusionnet: &tuned {search: {backbone_learning_rate: [1.0e-5, 3.0e-5, 1.0e-4]}}
  paper: {<<: *tuned, recipe: artfusionnet}
  vit-base: {<<: *tuned, checkpoint: google/vit-base-patch16-224}
  deit-base: {<<: *tuned, checkpoint: timm/deit_base_patch16_224.fb_in1k}
  swin-base: {<<: *tuned, checkpoint: timm/swin_base_patch4_window7_224.ms_in22k_ft_in1k}
  clip-base: {<<: *tuned, checkpoint: timm/vit_base_patch16_clip_224.openai}
  resnet-50: &cnn {checkpoint: timm/resnet50.a1_in1k, search: {backbone_learning_rate: [1.0e-4, 3.0e-4, 1.0e-3]}}
  efficientnet-b0: {<<: *cnn, checkpoint: timm/efficientnet_b0.ra_in1k}
  vgg: {recipe: artist-cnn, search: {backbone_learning_rate: [0.003, 0.01, 0.03]}}
