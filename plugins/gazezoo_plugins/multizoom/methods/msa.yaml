description: "MSA: four zooms, spatial maximum, sine and cosine of yaw."
task: supervised
sampler: zooms
aggregator: spatial-max
head: {name: sine-cosine, decoding: wavg}
loss: pinball
