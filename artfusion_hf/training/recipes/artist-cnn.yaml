# The four-layer VGG-style CNN for Best Artworks of All Time, trained from scratch.
# The original fills every artist up to 400 images with flipped and turned copies, and then splits, which leaks. Here
# the split comes first, and equal sampling of the same flips and turns takes the place of the copies.
# It gives no learning rate, momentum or sizes for its dense layers, so those are ours.
preset: fast
model: {cnn_name: small_vgg, plain_cnn: true, image_size: 204, crop_to_square: true, jpeg_quality: null, feature_dropout: 0}
pretrained: false
unfreeze: {1: 1.0}
augment: [dihedral]
balanced_sampling: 1.0
optimizer: sgd
batch_size: 64
epochs: 25
patience: 25
select_by: loss
learning_rate: 0.01
backbone_learning_rate: 0.01
weight_decay: 0
schedule: constant
warmup: 0
# None of our own additions.
artist_balance: 0
class_balance: 0
logit_adjustment: 0
calibrate: false
