# Low-rank adapters in the encoder's last blocks, after a frozen run has trained the head.
warm_start: true
unfreeze: {1: 0.34}
tune: [encoder]
lora_rank: 16
learning_rate: 2.0e-4
epochs: 2
