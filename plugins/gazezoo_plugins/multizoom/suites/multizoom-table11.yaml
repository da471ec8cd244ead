title: "Multi-zoom Table 11: an LSTM over zooms"
dataset: gaze360
recipe: paper
seeds: 3
backbones: [resnet18]
methods: [msa-avg-lstm-reg, msa-lstm-reg]
published:
  source: "Ashesh, Chen and Lin (BMVC 2021), supplement, Table 11"
  figures:
    resnet18:
      msa-avg-lstm-reg: {all: [14.1, 0.10], front180: [12.3, 0.10], front40: [12.4, 0.20], back: [20.6, 0.38]}
      msa-lstm-reg: {all: [14.1, 0.11], front180: [12.3, 0.10], front40: [12.3, 0.20], back: [20.6, 0.37]}
