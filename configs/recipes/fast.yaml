# The recipe of the built-in `fast`, for `artfusion distill`.
model: {cnn_name: tf_efficientnet_b0.ns_jft_in1k}
epochs: 10
smallest_crop: 0.7
learning_rate: 0.0015
backbone_learning_rate: 0.0015
weight_decay: 0.05
