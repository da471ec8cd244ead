description: "MSA+Seq for the last frame, with the Random scheme."
task: supervised
sampler: {name: window, zoom: random, target: last}
aggregator: spatial-max
head: {name: sine-cosine, decoding: wavg}
loss: pinball
