title: "Multi-view Table 3: the number of cameras"
dataset: eve
recipe: paper
seeds: 4
backbones: [resnet18]
set: {probe.patches: 2}
methods:
  - {name: basis-confidence, label: train 1, set: {sampler.cameras: 1}}
  - {name: basis-confidence, label: train 2, set: {sampler.cameras: 2}}
  - {name: basis-confidence, label: train 3, set: {sampler.cameras: 3}}
  - {name: basis-confidence, label: train 4, set: {sampler.cameras: 4}}
variants:
  - {label: test 1, set: {probe.cameras: 1}}
  - {label: test 2, set: {probe.cameras: 2}}
  - {label: test 3, set: {probe.cameras: 3}}
  - {label: test 4, set: {probe.cameras: 4}}
published:
  source: "Gideon, Su and Stent (CVPR Workshops 2022), Table 3"
  figures:
    resnet18:
      train 1: {test 1: [9.6, 0.6], test 2: [10.1, 1.1], test 3: [10.5, 1.5], test 4: [10.6, 1.6]}
      train 2: {test 1: [7.3, 0.4], test 2: [7.0, 0.3], test 3: [6.7, 0.3], test 4: [6.6, 0.2]}
      train 3: {test 1: [7.5, 0.2], test 2: [7.1, 0.2], test 3: [6.8, 0.2], test 4: [6.7, 0.2]}
      train 4: {test 1: [7.6, 0.3], test 2: [7.2, 0.2], test 3: [6.7, 0.2], test 4: [6.9, 0.2]}
