description: The multi-zoom paper's training on RT-GENE, for methods with the raw head.
epochs: 100
patience: 5
batch_size: 64
image_size: 224
lr: 3.25e-4
betas: [0.9, 0.95]
set: {loss: mse}
parts:
  head raw: {sigma: false}
