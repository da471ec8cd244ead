title: "Multi-zoom Table 6: one centre crop in training and testing"
dataset: gaze360
recipe: paper
seeds: 3
backbones: [resnet18]
methods:
  - {name: static-avg-reg, label: crop 224, set: {sampler.size: 224}}
  - {name: static-avg-reg, label: crop 200, set: {sampler.size: 200}}
  - {name: static-avg-reg, label: crop 175, set: {sampler.size: 175}}
  - {name: static-avg-reg, label: crop 150, set: {sampler.size: 150}}
published:
  source: "Ashesh, Chen and Lin (BMVC 2021), supplement, Table 6"
  figures:
    resnet18:
      crop 224: {all: [14.5, 0.16]}
      crop 200: {all: [14.31, 0.06]}
      crop 175: {all: [14.3, 0.13]}
      crop 150: {all: [14.4, 0.19]}
