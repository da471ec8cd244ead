dataset: synthetic
backbones: [resnet18]
methods: [static, static-avg, static-wavg, msa-avg, msa]
seeds: 1
