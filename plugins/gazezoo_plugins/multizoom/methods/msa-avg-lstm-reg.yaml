description: "MSA+avg + LSTM + Reg: four zooms through an LSTM."
task: supervised
sampler: zooms
aggregator: lstm
head: {name: sine-cosine, decoding: avg}
loss: pinball-reg
