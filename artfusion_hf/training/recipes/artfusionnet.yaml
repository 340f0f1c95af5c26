# "Enhancing artistic style classification through a novel ArtFusionNet framework", with nothing frozen.
# Its method says batches of 64, while its sensitivity study settles on 32; we take 32 with that study's learning rate.
# The text that we had gives no number of epochs, patience, smoothing or weight decay, so those are ours.
preset: paper
model: {jpeg_quality: null, feature_dropout: 0}
unfreeze: {1: 1.0}
augment: [paper]
batch_size: 32
epochs: 50
patience: 8
select_by: loss
learning_rate: 1.0e-4
backbone_learning_rate: 1.0e-4
weight_decay: 0.01
schedule: cosine
label_smoothing: 0.1
# None of our own additions.
artist_balance: 0
class_balance: 0
logit_adjustment: 0
calibrate: false
