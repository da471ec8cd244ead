description: AdamW with warm-up and cosine decay, mirroring, and photometric jitter.
epochs: 20
batch_size: 64
image_size: 224
lr: 1e-3
weight_decay: 0.05
schedule: cosine
warmup: 0.05
flip: true
jitter: 0.3
choose_from: 0.7
