description: "MSA+Seq for the last frame, which needs no later frames."
task: supervised
sampler: {name: window, zoom: zoom-in, target: last}
aggregator: spatial-max
head: {name: sine-cosine, decoding: wavg}
loss: pinball
