description: How the rendered-eyes model is trained.
steps: 4000
batch_size: 64
image_size: 48x32
optimizer: muon
lr: 3e-3
weight_decay: 0.05
schedule: cosine
warmup: 0.03
validate_every: 4000
choose_from: 0.99
flip: true
jitter: 0.35
shift: 0.1
erase: 0.15
set:
  backbone.neck: none
  task.added_uncertainty_deg: 3.5
