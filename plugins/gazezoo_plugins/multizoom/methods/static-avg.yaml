description: "Static+avg: one view, sine and cosine of yaw."
task: supervised
sampler: single
aggregator: max
head: {name: sine-cosine, decoding: avg, relu: true, sigma_limit: one}
loss: pinball
