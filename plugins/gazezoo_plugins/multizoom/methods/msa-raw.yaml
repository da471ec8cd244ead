description: "MSA+raw: four zooms, yaw and pitch as angles."
task: supervised
sampler: zooms
aggregator: spatial-max
head: raw
loss: pinball
