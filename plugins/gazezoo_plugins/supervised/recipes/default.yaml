description: AdamW with warm-up and cosine decay, averaged weights, mirroring, photometric jitter and erasing.
epochs: 20
batch_size: 64
image_size: 224
lr: 1e-3
weight_decay: 0.05
schedule: cosine
warmup: 0.05
average: 0.25
choose_from: 0.7
flip: true
jitter: 0.5
erase: 0.5
parts:
  head raw: {sigma_start: 0.05}
  head sine-cosine: {sigma_start: 0.05}
