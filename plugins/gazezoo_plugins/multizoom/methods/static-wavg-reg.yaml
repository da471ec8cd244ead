description: "Static+wavg + Reg: one view, with sine and cosine held to the unit circle."
task: supervised
sampler: single
aggregator: max
head: {name: sine-cosine, decoding: wavg, relu: true, sigma_limit: one}
loss: pinball-reg
