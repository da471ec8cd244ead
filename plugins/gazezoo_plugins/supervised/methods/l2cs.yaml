description: "L2CS-Net (Abdelrahman et al., 2022): 90 bins for each angle."
task: supervised
sampler: single
backbone: {neck: none}
aggregator: max
head: bins
loss: bins
