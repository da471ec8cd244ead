description: A minute or two of multi-view pretraining on two CPU cores.
steps: 400
batch_size: 16
image_size: 32
pretrained: false
lr: 1e-3
weight_decay: 0.05
schedule: cosine
warmup: 0.05
jitter: 0.3
validate_every: 200
val_samples: 256
set:
  backbone.norm: batch
parts:
  head image-decoder: {side: 32}
  aggregator confidence-summary: {scale: 1}
