description: "MSA with spatial attention."
task: supervised
sampler: zooms
aggregator: spatial-attention
head: {name: sine-cosine, decoding: wavg}
loss: pinball
