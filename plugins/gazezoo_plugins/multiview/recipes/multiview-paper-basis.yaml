description: The multi-view paper's pretraining with the basis loss.
epochs: 10
epoch: clips
batch_size: 128
batch_views: 8
image_size: 128
pretrained: false
# The text gives 1e-4 times the batch size. Its code applies that factor twice, and this is what it runs at.
lr: 1.6e-4
validate_every: 100
