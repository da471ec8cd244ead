title: "Multi-zoom Tables 19 and 20: single views with Reg, five backbones"
notes:
  - "The captions mention an LSTM. That these are single-view models without one is our reading."
dataset: gaze360
recipe: paper
seeds: 3
backbones: [squeezenet, shufflenet, mobilenet, resnet18, hardnet68]
methods: [static-avg-reg, static-wavg-reg]
published:
  source: "Ashesh, Chen and Lin (BMVC 2021), supplement, Tables 19 and 20"
  figures:
    squeezenet:
      static-avg-reg: {all: 16.72, front180: 14.26, front40: 14.74, back: 25.57}
      static-wavg-reg: {all: 16.68, front180: 14.26, front40: 12.58, back: 25.37}
    shufflenet:
      static-avg-reg: {all: 17.52, front180: 15.91, front40: 16.49, back: 23.3}
      static-wavg-reg: {all: 17.43, front180: 15.83, front40: 15.81, back: 23.19}
    mobilenet:
      static-avg-reg: {all: 15.48, front180: 13.74, front40: 13.14, back: 21.76}
      static-wavg-reg: {all: 15.43, front180: 13.7, front40: 12.95, back: 21.62}
    resnet18:
      static-avg-reg: {all: 14.41, front180: 12.66, front40: 12.81, back: 20.72}
      static-wavg-reg: {all: 14.35, front180: 12.6, front40: 12.5, back: 20.65}
    hardnet68:
      static-avg-reg: {all: 13.81, front180: 12.19, front40: 12.29, back: 19.64}
      static-wavg-reg: {all: 13.75, front180: 12.14, front40: 12.07, back: 19.54}
