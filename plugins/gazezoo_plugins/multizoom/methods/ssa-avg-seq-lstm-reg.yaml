description: "SSA+avg+Seq + LSTM + Reg: seven frames without zoom through an LSTM."
task: supervised
sampler: {name: window, zoom: none, target: middle}
aggregator: lstm
head: {name: sine-cosine, decoding: avg}
loss: pinball-reg
