description: "SSA+avg+Seq: seven frames without zoom."
task: supervised
sampler: {name: window, zoom: none, target: middle}
aggregator: spatial-max
head: {name: sine-cosine, decoding: avg}
loss: pinball
