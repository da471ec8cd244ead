title: "Multi-zoom Table 1: zoom schemes for the middle frame"
notes:
  - "The table names no backbone. ResNet-18 is our reading."
  - "The paper does not spell out Reverse for the middle frame. 150, 175, 200, 224, 200, 175, 150 is our reading."
dataset: gaze360
recipe: paper
seeds: 3
backbones: [resnet18]
methods: [ssa-wavg-seq, msa-seq-random, msa-seq, msa-seq-reverse]
published:
  source: "Ashesh, Chen and Lin (BMVC 2021), supplement, Table 1"
  figures:
    resnet18:
      ssa-wavg-seq: {all: 13.0}
      msa-seq-random: {all: 12.6}
      msa-seq: {all: 12.6}
      msa-seq-reverse: {all: 12.6}
