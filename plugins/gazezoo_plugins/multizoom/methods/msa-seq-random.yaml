description: "MSA+Seq with the Random scheme."
task: supervised
sampler: {name: window, zoom: random, target: middle}
aggregator: spatial-max
head: {name: sine-cosine, decoding: wavg}
loss: pinball
