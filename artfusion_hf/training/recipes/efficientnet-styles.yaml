# EfficientNet-B0 with gradual unfreezing, after milliyin's painting-style-classification.
# The original freezes "up to layer 100", then 50 from epoch 10, then none from epoch 20. We read those as parameter
# tensors, of which the network has about 210. It starts from torchvision's ImageNet weights, and we from timm's.
preset: fast
model: {plain_cnn: true, jpeg_quality: null, feature_dropout: 0.2}
unfreeze: {1: 0.55, 10: 0.78, 20: 1.0}
augment: [mild]
batch_size: 32
epochs: 50
patience: 50
select_by: accuracy
learning_rate: 1.0e-4
backbone_learning_rate: 1.0e-4
weight_decay: 0.01
schedule: plateau
plateau_patience: 5
label_smoothing: 0.1
# None of our own additions.
artist_balance: 0
class_balance: 0
logit_adjustment: 0
calibrate: false
