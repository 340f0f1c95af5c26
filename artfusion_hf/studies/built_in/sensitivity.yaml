description: >-
  The paper's learning rates and batch sizes, and the depth of the Transformer, each changed alone. The reference has
  the paper's choice: a rate of 0.0001 and batches of 32.
seeds: 3
recipe: {preset: fast}  # The depth of `base` is fixed by its pretrained encoder.
variants:
  reference: &reference {learning_rate: 1.0e-4, batch_size: 32}
  rate-1e-5: {<<: *reference, learning_rate: 1.0e-5}
  rate-1e-3: {<<: *reference, learning_rate: 1.0e-3}
  batch-8: {<<: *reference, batch_size: 8}
  batch-16: {<<: *reference, batch_size: 16}
  depth-1: {<<: *reference, model: {num_hidden_layers: 1}}
  depth-4: {<<: *reference, model: {num_hidden_layers: 4}}
