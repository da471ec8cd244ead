description: "The basis loss, with features averaged over the views that share them."
task: {name: multiview, common: true}
sampler: basis
input: {grey: true, equalize: true}
backbone: {norm: instance, standardize: false}
aggregator: mean-summary
head: image-decoder
loss: l1
recipes: {default: multiview, quick: multiview-quick, paper: multiview-paper-basis}
