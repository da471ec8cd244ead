description: "Gaze360 (Kellnhofer et al., 2019): seven frames through an LSTM."
task: supervised
sampler: {name: window, zoom: none, target: middle}
aggregator: lstm
head: raw
loss: pinball
