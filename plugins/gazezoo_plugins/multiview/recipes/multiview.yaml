description: Multi-view pretraining with a fixed number of steps, which suits many short clips and a few long ones alike.
steps: 6000
batch_size: 16
image_size: 32
pretrained: false
lr: 7e-4
weight_decay: 0.05
schedule: cosine
warmup: 0.05
# The encoder sees jittered views and the decoder must give clean ones, so features carry over to new people.
flip: true
jitter: 0.3
shift: 0.05
stretch: 0.25
validate_every: 500
val_samples: 256
choose_from: 0.8
set: {backbone.norm: batch}
parts:
  aggregator confidence-summary: {scale: 1}
