description: "MSA+raw + LSTM: four zooms through an LSTM, yaw and pitch as angles."
task: supervised
sampler: zooms
aggregator: lstm
head: raw
loss: pinball
