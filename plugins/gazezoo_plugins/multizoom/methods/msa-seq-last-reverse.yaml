description: "MSA+Seq for the last frame, with the Reverse scheme."
task: supervised
sampler: {name: window, zoom: reverse, target: last}
aggregator: spatial-max
head: {name: sine-cosine, decoding: wavg}
loss: pinball
