description: "MSA+avg: four zooms, spatial maximum, sine and cosine of yaw."
task: supervised
sampler: zooms
aggregator: spatial-max
head: {name: sine-cosine, decoding: avg}
loss: pinball
