description: "MSA with the maximum taken after the neck."
task: supervised
sampler: zooms
aggregator: max
head: {name: sine-cosine, decoding: wavg}
loss: pinball
