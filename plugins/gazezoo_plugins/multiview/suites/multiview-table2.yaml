title: "Multi-view Table 2: what each feature tells"
dataset: eve
recipe: paper
seeds: 4
backbones: [resnet18]
set: {probe.patches: 2}
methods:
  - {name: cross-encoder, label: cross-encoder appearance, set: {probe.features: [appearance]}}
  - {name: cross-encoder, label: cross-encoder gaze, set: {probe.features: [gaze]}}
  - {name: cross-encoder, label: cross-encoder all, set: {probe.features: [all]}}
  - {name: cross-encoder-head, label: cross-encoder-head appearance, set: {probe.features: [appearance]}}
  - {name: cross-encoder-head, label: cross-encoder-head gaze, set: {probe.features: [gaze]}}
  - {name: cross-encoder-head, label: cross-encoder-head head, set: {probe.features: [head]}}
  - {name: cross-encoder-head, label: cross-encoder-head gaze+head, set: {probe.features: [gaze, head]}}
  - {name: cross-encoder-head, label: cross-encoder-head all, set: {probe.features: [all]}}
  - {name: basis-confidence, label: basis-confidence appearance, set: {probe.features: [appearance]}}
  - {name: basis-confidence, label: basis-confidence gaze, set: {probe.features: [gaze]}}
  - {name: basis-confidence, label: basis-confidence head, set: {probe.features: [head]}}
  - {name: basis-confidence, label: basis-confidence common, set: {probe.features: [common]}}
  - {name: basis-confidence, label: basis-confidence gaze+head, set: {probe.features: [gaze, head]}}
  - {name: basis-confidence, label: basis-confidence all, set: {probe.features: [all]}}
variants:
  - {label: relative gaze, set: {probe.target: relative}}
  - {label: head rotation, set: {probe.target: head}}
  - {label: camera gaze, set: {probe.target: camera}}
published:
  source: "Gideon, Su and Stent (CVPR Workshops 2022), Table 2"
  figures:
    resnet18:
      cross-encoder appearance: {relative gaze: 11.5, head rotation: 10.3, camera gaze: 12.5}
      cross-encoder gaze: {relative gaze: 9.8, head rotation: 13.2, camera gaze: 9.6}
      cross-encoder all: {relative gaze: 9.5, head rotation: 10.1, camera gaze: 9.0}
      cross-encoder-head appearance: {relative gaze: 11.4, head rotation: 21.7, camera gaze: 21.2}
      cross-encoder-head gaze: {relative gaze: 9.3, head rotation: 24.8, camera gaze: 21.3}
      cross-encoder-head head: {relative gaze: 11.2, head rotation: 9.2, camera gaze: 11.1}
      cross-encoder-head gaze+head: {relative gaze: 9.3, head rotation: 8.9, camera gaze: 7.6}
      cross-encoder-head all: {relative gaze: 9.0, head rotation: 9.2, camera gaze: 8.0}
      basis-confidence appearance: {relative gaze: 12.1, head rotation: 25.5, camera gaze: 23.3}
      basis-confidence gaze: {relative gaze: 9.4, head rotation: 25.5, camera gaze: 21.4}
      basis-confidence head: {relative gaze: 11.3, head rotation: 8.7, camera gaze: 11.0}
      basis-confidence common: {relative gaze: 12.3, head rotation: 26.1, camera gaze: 23.0}
      basis-confidence gaze+head: {relative gaze: 9.0, head rotation: 8.4, camera gaze: 7.3}
      basis-confidence all: {relative gaze: 8.6, head rotation: 8.6, camera gaze: 7.6}
      test-mean: {relative gaze: 10.9, head rotation: 26.0, camera gaze: 22.7}
