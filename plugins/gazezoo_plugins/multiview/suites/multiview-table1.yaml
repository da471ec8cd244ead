title: "Multi-view Table 1: 100-shot ablation"
dataset: eve
recipe: paper
seeds: 4
backbones: [resnet18]
set: {probe.patches: 2}
methods: [cross-encoder, cross-encoder-head, basis-mean, basis-confidence]
variants:
  - {label: without common, set: {task.common: false}}
  - {label: with common, set: {task.common: true}}
published:
  source: "Gideon, Su and Stent (CVPR Workshops 2022), Table 1"
  figures:
    resnet18:
      cross-encoder: {without common: [9.6, 0.5], with common: [12.3, 1.0]}
      cross-encoder-head: {without common: [7.6, 0.3], with common: [7.8, 0.3]}
      basis-mean: {without common: [7.9, 0.5], with common: [7.5, 0.4]}
      basis-confidence: {without common: [7.6, 0.5], with common: [7.3, 0.4]}
      test-mean: {without common: 22.7, with common: 22.7}
