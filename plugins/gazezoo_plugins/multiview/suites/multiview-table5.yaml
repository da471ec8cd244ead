title: "Multi-view Table 5: eye and face patches"
notes:
  - "L, R and F are the left eye, the right eye and the face. Only eyes are scored."
dataset: eve
recipe: paper
seeds: 4
backbones: [resnet18]
set: {probe.patches: 2}
methods:
  - {name: basis-confidence, label: train 1 of L, set: {sampler.among: [left], sampler.patches: 1}}
  - {name: basis-confidence, label: train 2 of L+R, set: {sampler.among: [left, right], sampler.patches: 2}}
  - {name: basis-confidence, label: train 2 of L+R+F, set: {sampler.among: [left, right, face], sampler.patches: 2}}
  - {name: basis-confidence, label: train 3 of L+R+F, set: {sampler.among: [left, right, face], sampler.patches: 3}}
variants:
  - {label: test L, set: {probe.among: [left], probe.patches: 1}}
  - {label: test L+R, set: {probe.among: [left, right], probe.patches: 2}}
  - {label: test L+R+F, set: {probe.among: [left, right, face], probe.patches: 3}}
published:
  source: "Gideon, Su and Stent (CVPR Workshops 2022), Table 5"
  figures:
    resnet18:
      train 1 of L: {test L: [9.4, 0.7]}
      train 2 of L+R: {test L: [7.8, 0.6], test L+R: [7.3, 0.4]}
      train 2 of L+R+F: {test L: [7.8, 0.5], test L+R: [7.3, 0.3], test L+R+F: [7.2, 0.3]}
      train 3 of L+R+F: {test L: [8.2, 0.6], test L+R: [7.7, 0.4], test L+R+F: [7.4, 0.4]}
