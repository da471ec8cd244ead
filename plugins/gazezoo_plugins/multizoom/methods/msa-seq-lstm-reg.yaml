description: "MSA+Seq + LSTM + Reg: seven zooming frames through an LSTM."
task: supervised
sampler: {name: window, zoom: zoom-in, target: middle}
aggregator: lstm
head: {name: sine-cosine, decoding: wavg}
loss: pinball-reg
