description: Multi-view pretraining with a fixed number of steps, which suits many short clips and a few long ones alike.
steps: 4000
batch_size: 16
image_size: 48
pretrained: false
lr: 1e-3
weight_decay: 0.05
schedule: cosine
warmup: 0.05
jitter: 0.3
validate_every: 500
val_samples: 256
set:
  backbone.norm: batch
parts:
  head image-decoder: {side: 32}
  aggregator confidence-summary: {scale: 1}
