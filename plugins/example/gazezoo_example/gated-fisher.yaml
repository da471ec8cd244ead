description: Three random zooms, a gated mean, and a von Mises-Fisher likelihood.
task: supervised
sampler: random-zooms
aggregator: gated
head: von-mises-fisher
loss: von-mises-fisher
