description: Both grey eyes, exactly symmetric under mirroring. It takes head pose and learns landmarks where they exist.
task: symmetric-eyes
sampler: both-eyes
aggregator: join-eyes
head: {name: raw, sigma_start: 0.1}
loss: pinball
input: {grey: true}
