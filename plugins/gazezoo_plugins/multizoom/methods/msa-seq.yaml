description: "MSA+Seq: seven frames that zoom in on the middle one."
task: supervised
sampler: {name: window, zoom: zoom-in, target: middle}
aggregator: spatial-max
head: {name: sine-cosine, decoding: wavg}
loss: pinball
