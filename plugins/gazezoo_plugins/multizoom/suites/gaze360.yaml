title: "Multi-zoom Tables 13 to 16: five backbones"
dataset: gaze360
recipe: paper
seeds: 3
backbones: [squeezenet, shufflenet, mobilenet, resnet18, hardnet68]
methods: [static, static-avg, static-wavg, msa-avg, msa]
published:
  source: "Ashesh, Chen and Lin (BMVC 2021), supplement, Tables 13 to 16"
  figures:
    squeezenet:
      static: {all: [20.9, 0.89], front180: [15.2, 0.46], front40: [13.3, 0.56], back: [41, 2.7]}
      static-avg: {all: [17.8, 0.10], front180: [15.4, 0.17], front40: [16.5, 0.96], back: [26.3, 0.24]}
      static-wavg: {all: [17.49, 0.03], front180: [15.12, 0.08], front40: [13.6, 0.1], back: [26.0, 0.34]}
      msa-avg: {all: [20.2, 0.18], front180: [17.8, 0.28], front40: [20.6, 0.62], back: [28.9, 0.61]}
      msa: {all: [19.62, 0.37], front180: [17.3, 0.30], front40: [13.5, 0.25], back: [28.2, 0.54]}
    shufflenet:
      static: {all: [17.96, 0.06], front180: [15.2, 0.10], front40: [15.1, 0.1], back: [28.0, 0.43]}
      static-avg: {all: [17.25, 0.04], front180: [15.55, 0.04], front40: [16.45, 0.09], back: [23.1, 0.5]}
      static-wavg: {all: [17.12, 0.07], front180: [15.42, 0.07], front40: [15.63, 0.06], back: [23.2, 0.13]}
      msa-avg: {all: [16.1, 0.11], front180: [14.13, 0.06], front40: [14.2, 0.18], back: [23.0, 0.50]}
      msa: {all: [15.9, 0.12], front180: [14.02, 0.07], front40: [13.2, 0.16], back: [22.9, 0.58]}
    mobilenet:
      static: {all: [16.3, 0.19], front180: [13.8, 0.19], front40: [13.79, 0.05], back: [25.5, 0.35]}
      static-avg: {all: [15.8, 0.47], front180: [14.1, 0.53], front40: [14.48, 0.44], back: [22.0, 0.76]}
      static-wavg: {all: [15.7, 0.41], front180: [14.0, 0.49], front40: [13.68, 0.12], back: [21.7, 0.7]}
      msa-avg: {all: [14.6, 0.13], front180: [12.9, 0.10], front40: [12.9, 0.22], back: [20.9, 0.29]}
      msa: {all: [14.5, 0.10], front180: [12.8, 0.12], front40: [12.27, 0.19], back: [20.6, 0.25]}
    resnet18:
      static: {all: [15.78, 0.07], front180: [13.0, 0.13], front40: [13.1, 0.25], back: [25.6, 0.21]}
      static-avg: {all: [14.44, 0.06], front180: [12.77, 0.04], front40: [13.1, 0.18], back: [20.4, 0.12]}
      static-wavg: {all: [14.35, 0.06], front180: [12.69, 0.05], front40: [12.8, 0.12], back: [20.4, 0.13]}
      msa-avg: {all: [14.0, 0.18], front180: [12.3, 0.27], front40: [12.6, 0.58], back: [19.9, 0.16]}
      msa: {all: [13.9, 0.17], front180: [12.20, 0.25], front40: [12.1, 0.50], back: [19.9, 0.12]}
    hardnet68:
      static: {all: [14.7, 0.18], front180: [12.4, 0.10], front40: [12.3, 0.37], back: [22.9, 0.50]}
      static-avg: {all: [13.91, 0.05], front180: [12.3, 0.10], front40: [12.4, 0.11], back: [19.7, 0.21]}
      static-wavg: {all: [13.85, 0.06], front180: [12.2, 0.11], front40: [12.08, 0.11], back: [19.6, 0.17]}
      msa-avg: {all: [13.8, 0.10], front180: [12.10, 0.14], front40: [12.1, 0.40], back: [19.98, 0.04]}
      msa: {all: [13.72, 0.08], front180: [12.03, 0.13], front40: [11.67, 0.30], back: [19.81, 0.09]}
