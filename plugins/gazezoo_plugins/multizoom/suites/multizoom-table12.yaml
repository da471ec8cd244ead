title: "Multi-zoom Table 12: an LSTM over frames"
dataset: gaze360
recipe: paper
seeds: 3
backbones: [resnet18]
methods: [ssa-avg-seq-lstm-reg, ssa-wavg-seq-lstm-reg, msa-avg-seq-lstm-reg, msa-seq-lstm-reg]
published:
  source: "Ashesh, Chen and Lin (BMVC 2021), supplement, Table 12"
  figures:
    resnet18:
      ssa-avg-seq-lstm-reg: {all: [13.18, 0.03], front180: [11.45, 0.06], front40: [11.2, 0.11], back: [19.4, 0.34]}
      ssa-wavg-seq-lstm-reg: {all: [13.12, 0.05], front180: [11.39, 0.05], front40: [10.9, 0.19], back: [19.3, 0.35]}
      msa-avg-seq-lstm-reg: {all: [12.74, 0.06], front180: [10.94, 0.08], front40: [10.7, 0.22], back: [19.2, 0.32]}
      msa-seq-lstm-reg: {all: [12.71, 0.05], front180: [10.91, 0.07], front40: [10.6, 0.17], back: [19.2, 0.30]}
