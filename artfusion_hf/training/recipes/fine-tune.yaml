# Every layer of `base`, after a frozen run has trained the head. Meant for a GPU and a large corpus.
warm_start: true
unfreeze: {1: 1.0}
layer_decay: 0.8
backbone_learning_rate: 3.0e-5
learning_rate: 2.0e-4
augment: [mild, scanners]
label_smoothing: 0.1
epochs: 5
