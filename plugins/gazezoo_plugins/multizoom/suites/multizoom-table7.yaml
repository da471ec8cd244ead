title: "Multi-zoom Table 7: an LSTM over zooms"
dataset: rtgene
recipe: rtgene-paper
seeds: 3
backbones: [resnet18, hardnet68]
methods: [{name: msa-raw-lstm, label: msa-raw-lstm}]  # The label covers the loss that the recipe swaps in.
published:
  source: "Ashesh, Chen and Lin (BMVC 2021), supplement, Table 7"
  figures:
    resnet18:
      msa-raw-lstm: {all: 7.1}
    hardnet68:
      msa-raw-lstm: {all: 6.9}
