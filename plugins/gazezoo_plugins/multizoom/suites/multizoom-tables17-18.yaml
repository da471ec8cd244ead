title: "Multi-zoom Tables 17 and 18: an LSTM over zooms, five backbones"
dataset: gaze360
recipe: paper
seeds: 3
backbones: [squeezenet, shufflenet, mobilenet, resnet18, hardnet68]
methods: [msa-avg-lstm-reg, msa-lstm-reg]
published:
  source: "Ashesh, Chen and Lin (BMVC 2021), supplement, Tables 17 and 18"
  figures:
    squeezenet:
      msa-avg-lstm-reg: {all: 15.94, front180: 13.05, front40: 12.85, back: 26.32}
      msa-lstm-reg: {all: 15.91, front180: 13.03, front40: 12.64, back: 26.27}
    shufflenet:
      msa-avg-lstm-reg: {all: 16.11, front180: 14.31, front40: 14.94, back: 22.61}
      msa-lstm-reg: {all: 16.07, front180: 14.26, front40: 14.67, back: 22.58}
    mobilenet:
      msa-avg-lstm-reg: {all: 14.71, front180: 12.86, front40: 12.87, back: 21.34}
      msa-lstm-reg: {all: 14.66, front180: 12.83, front40: 12.71, back: 21.24}
    resnet18:
      msa-avg-lstm-reg: {all: 14.07, front180: 12.19, front40: 12.14, back: 20.86}
      msa-lstm-reg: {all: 14.05, front180: 12.16, front40: 12.04, back: 20.84}
    hardnet68:
      msa-avg-lstm-reg: {all: 13.65, front180: 11.98, front40: 11.93, back: 19.69}
      msa-lstm-reg: {all: 13.63, front180: 11.95, front40: 11.85, back: 19.66}
