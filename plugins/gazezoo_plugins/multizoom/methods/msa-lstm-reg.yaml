description: "MSA + LSTM + Reg: four zooms through an LSTM."
task: supervised
sampler: zooms
aggregator: lstm
head: {name: sine-cosine, decoding: wavg}
loss: pinball-reg
