description: For a trained model on new data, with light augmentation. The input size is the model's own.
epochs: 20
batch_size: 32
lr: 1e-3
weight_decay: 0.05
schedule: cosine
warmup: 0.05
average: 0.25
choose_from: 0.7
flip: true
jitter: 0.3
shift: 0.04
parts:
  head raw: {sigma_start: 0.05}
  head sine-cosine: {sigma_start: 0.05}
