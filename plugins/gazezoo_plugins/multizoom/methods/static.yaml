description: "Static: one view, yaw and pitch as angles."
task: supervised
sampler: single
aggregator: max
head: {name: raw, relu: true}
loss: pinball
