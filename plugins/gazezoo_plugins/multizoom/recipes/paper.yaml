description: The multi-zoom paper's training on Gaze360. Plain Adam, no schedule and no augmentation.
epochs: 100
batch_size: 64
image_size: 224
lr: 1e-4
