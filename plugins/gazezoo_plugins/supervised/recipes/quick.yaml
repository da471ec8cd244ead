description: A few minutes on two CPU cores, for the synthetic dataset.
epochs: 2
batch_size: 32
image_size: 48
lr: 1e-3
weight_decay: 0.05
schedule: cosine
warmup: 0.1
flip: true
