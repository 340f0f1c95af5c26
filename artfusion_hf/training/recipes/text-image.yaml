# "Research On Artwork Classification Method Based On Multimodal Fusion", for use with --text. Meant for a GPU.
# A fine-tuned ViT-B/16 whose patches overlap by half, a self-attentive TextCNN, and learned decision fusion.
# The abstract that we had names no checkpoint, size or schedule, so those are ours.
model: {use_cnn: false, overlap_patches: true, encoder_depths: [], feature_dropout: 0.1}
unfreeze: {1: 1.0}
layer_decay: 0.8
backbone_learning_rate: 5.0e-5
learning_rate: 1.0e-3
augment: [mild]
batch_size: 32
epochs: 6
extra_label_weight: 1.0
label_prior: 0
text:
  model: {text_architecture: textcnn}
