title: "Multi-zoom Table 5: centre crops at evaluation time, validation error"
notes:
  - "The paper's folds 0, 1 and 2 are A, B and C."
dataset: rtgene
recipe: rtgene-paper
seeds: 3
backbones: [hardnet68, resnet18]
set: {eval.split: val}
methods:
  - {name: static, label: crop 224, set: {eval.sampler.size: 224}}
  - {name: static, label: crop 215, set: {eval.sampler.size: 215}}
  - {name: static, label: crop 210, set: {eval.sampler.size: 210}}
variants:
  - {label: fold A, set: {eval.fold: A}}
  - {label: fold B, set: {eval.fold: B}}
  - {label: fold C, set: {eval.fold: C}}
published:
  source: "Ashesh, Chen and Lin (BMVC 2021), supplement, Table 5"
  figures:
    hardnet68:
      crop 224: {fold A: 7.21, fold B: 5.68, fold C: 5.86}
      crop 215: {fold A: 7.04, fold B: 5.66, fold C: 5.84}
      crop 210: {fold A: 7.00, fold B: 5.68, fold C: 5.88}
    resnet18:
      crop 224: {fold A: 7.67, fold B: 6.14, fold C: 6.38}
      crop 215: {fold A: 7.60, fold B: 6.14, fold C: 6.4}
      crop 210: {fold A: 7.62, fold B: 6.20, fold C: 6.49}
