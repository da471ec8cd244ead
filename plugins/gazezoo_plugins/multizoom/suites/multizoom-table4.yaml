title: "Multi-zoom Tables 4 and 10: aggregators"
dataset: gaze360
recipe: paper
seeds: 3
backbones: [resnet18]
methods: [msa, msa-max, msa-attention, msa-lstm]
published:
  source: "Ashesh, Chen and Lin (BMVC 2021), supplement, Tables 4 and 10"
  figures:
    resnet18:
      msa: {all: [13.9, 0.18]}
      msa-max: {all: [14.1, 0.10]}
      msa-attention: {all: [14.0, 0.08]}
      msa-lstm: {all: [14.1, 0.11]}
