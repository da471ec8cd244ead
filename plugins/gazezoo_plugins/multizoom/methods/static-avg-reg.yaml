description: "Static+avg + Reg: one view, with sine and cosine held to the unit circle."
task: supervised
sampler: single
aggregator: max
head: {name: sine-cosine, decoding: avg, relu: true, sigma_limit: one}
loss: pinball-reg
