description: "MSA with an LSTM over the zooms."
task: supervised
sampler: zooms
aggregator: lstm
head: {name: sine-cosine, decoding: wavg}
loss: pinball
