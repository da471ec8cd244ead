description: The multi-view paper's pretraining with the pairwise loss.
epochs: 10
epoch: clips
batch_size: 96
batch_views: 8
image_size: 128
pretrained: false
# The text gives 1e-4 times the batch size. Its code applies that factor twice, and this is what it runs at.
lr: 9.2e-5
validate_every: 100
