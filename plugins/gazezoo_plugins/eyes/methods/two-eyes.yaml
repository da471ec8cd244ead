description: Both eyes through one backbone, joined before the head. Head pose may be an input or a side task.
task: two-eyes
sampler: both-eyes
aggregator: join-eyes
head: raw
loss: pinball
