description: "Static+wavg: one view, sine and cosine of yaw."
task: supervised
sampler: single
aggregator: max
head: {name: sine-cosine, decoding: wavg, relu: true, sigma_limit: one}
loss: pinball
