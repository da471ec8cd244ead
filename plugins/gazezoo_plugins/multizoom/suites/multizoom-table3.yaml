title: "Multi-zoom Table 3: centre crops at evaluation time"
dataset: gaze360
recipe: paper
seeds: 3
backbones: [mobilenet]
subset: front180
methods:
  - {name: static-avg, label: crop 224, set: {eval.sampler.size: 224}}
  - {name: static-avg, label: crop 210, set: {eval.sampler.size: 210}}
  - {name: static-avg, label: crop 200, set: {eval.sampler.size: 200}}
variants:
  - {label: validation, set: {eval.split: val}}
  - {label: test}
published:
  source: "Ashesh, Chen and Lin (BMVC 2021), supplement, Table 3"
  figures:
    mobilenet:
      crop 224: {validation: 13.72, test: 13.83}
      crop 210: {validation: 13.68, test: 13.78}
      crop 200: {validation: 13.73, test: 13.76}
