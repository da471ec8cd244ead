backbones: tiny
seeds: 1
methods:
- name: msa-avg
  set: {backbone.neck: 4}
- name: msa
  set: {backbone.neck: 4}
- name: basis-mean
  set: {task.head: 2, task.gaze: 2, task.appearance: 2, task.common: 2, head.width: 2,
    probe.steps: 20, probe.validate_every: 10, probe.shots: 10, probe.repeats: 2}
set: {dataset.train: 2, dataset.val: 1, dataset.test: 1, dataset.clips: 2, steps: 3,
  image_size: 16, batch_size: 8}
