title: "Multi-view Figure 4: error against the number of labels"
notes:
  - "The paper gives this figure without values, so none stands beside ours."
dataset: eve
recipe: paper
seeds: 4
backbones: [resnet18]
set: {probe.patches: 2}
methods: [cross-encoder, cross-encoder-head, basis-mean, basis-confidence]
variants:
  - {label: 10 labels, set: {probe.shots: 10}}
  - {label: 25 labels, set: {probe.shots: 25}}
  - {label: 50 labels, set: {probe.shots: 50}}
  - {label: 100 labels, set: {probe.shots: 100}}
  - {label: 200 labels, set: {probe.shots: 200}}
  - {label: 500 labels, set: {probe.shots: 500}}
