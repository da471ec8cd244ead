description: "The basis loss, with views weighed by a learnt confidence."
task: {name: multiview, common: true}
sampler: basis
input: {grey: true, equalize: true}
backbone: {norm: instance, standardize: false}
aggregator: confidence-summary
head: image-decoder
loss: l1
recipes: {default: multiview, quick: multiview-quick, paper: multiview-paper-basis}
