title: "Multi-view Table 4: the number of instants"
dataset: eve
recipe: paper
seeds: 4
backbones: [resnet18]
set: {probe.patches: 2}
methods:
  - {name: basis-confidence, label: train 1, set: {sampler.instants: 1}}
  - {name: basis-confidence, label: train 2, set: {sampler.instants: 2}}
  - {name: basis-confidence, label: train 3, set: {sampler.instants: 3}}
  - {name: basis-confidence, label: train 4, set: {sampler.instants: 4}}
variants:
  - {label: test 1, set: {probe.instants: 1}}
  - {label: test 2, set: {probe.instants: 2}}
  - {label: test 3, set: {probe.instants: 3}}
  - {label: test 4, set: {probe.instants: 4}}
published:
  source: "Gideon, Su and Stent (CVPR Workshops 2022), Table 4"
  figures:
    resnet18:
      train 1: {test 1: [8.9, 0.6], test 2: [8.6, 0.7], test 3: [8.5, 0.5], test 4: [8.6, 0.7]}
      train 2: {test 1: [7.3, 0.4], test 2: [7.0, 0.3], test 3: [7.0, 0.3], test 4: [7.0, 0.3]}
      train 3: {test 1: [7.4, 0.3], test 2: [7.0, 0.3], test 3: [7.1, 0.3], test 4: [7.1, 0.3]}
      train 4: {test 1: [7.4, 0.3], test 2: [7.1, 0.3], test 3: [7.1, 0.3], test 4: [7.2, 0.3]}
