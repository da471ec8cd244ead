description: "The cross-encoder of Sun et al. (2021): gaze and appearance features, from pairs in one camera."
task: {name: multiview, head: 0, common: false}
sampler: {name: pairwise, cameras: 1}
input: {grey: true, equalize: true}
backbone: {norm: instance, standardize: false}
aggregator: mean-summary
head: image-decoder
loss: l1
recipes: {default: multiview, quick: multiview-quick, paper: multiview-paper-pairwise}
