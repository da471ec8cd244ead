title: The five backbones, briefly trained
notes:
  - Only resnet18 starts from ImageNet weights, so this table does not rank the architectures.
backbones:
  - {name: squeezenet, set: {pretrained: false}}
  - {name: shufflenet, set: {pretrained: false}}
  - {name: mobilenet, set: {pretrained: false}}
  - resnet18
  - {name: hardnet68, set: {pretrained: false}}
methods: [static, static-avg, static-wavg, msa-avg, msa]
seeds: 1
set:
  image_size: 48
  batch_size: 32
  steps: 300
  val_samples: 512
  jitter: 0.3
  erase: 0
  average: 0
  head.sigma_start: null
  dataset.crop: eye
  dataset.label_frame: head
