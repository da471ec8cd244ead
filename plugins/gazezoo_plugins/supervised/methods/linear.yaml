description: "The ETH-XGaze baseline (Zhang et al., 2020): two angles from the pooled trunk."
task: supervised
sampler: single
backbone: {neck: none}
aggregator: max
head: linear
loss: l1
