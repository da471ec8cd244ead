description: "The cross-encoder with a head feature, from pairs across cameras too."
task: {name: multiview, common: false}
sampler: pairwise
input: {grey: true, equalize: true}
backbone: {norm: instance, standardize: false}
aggregator: mean-summary
head: image-decoder
loss: l1
recipes: {default: multiview, quick: multiview-quick, paper: multiview-paper-pairwise}
