description: A minute or two of multi-view pretraining on two CPU cores. It tries the pipeline, and is too short to learn gaze.
steps: 600
batch_size: 16
image_size: 32
pretrained: false
lr: 7e-4
weight_decay: 0.05
schedule: cosine
warmup: 0.05
validate_every: 200
val_samples: 256
set: {backbone.norm: batch}
parts:
  aggregator confidence-summary: {scale: 1}
