title: "Multi-zoom Table 2: zoom schemes for the last frame"
notes:
  - "The table names no backbone. ResNet-18 is our reading."
dataset: gaze360
recipe: paper
seeds: 3
backbones: [resnet18]
methods: [msa-seq-last-random, msa-seq-last-reverse, msa-seq-last]
published:
  source: "Ashesh, Chen and Lin (BMVC 2021), supplement, Table 2"
  figures:
    resnet18:
      msa-seq-last-random: {all: 16.0}
      msa-seq-last-reverse: {all: 13.4}
      msa-seq-last: {all: 13.2}
