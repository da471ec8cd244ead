description: "MSA+Seq with the Reverse scheme."
task: supervised
sampler: {name: window, zoom: reverse, target: middle}
aggregator: spatial-max
head: {name: sine-cosine, decoding: wavg}
loss: pinball
