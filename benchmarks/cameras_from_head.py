"""How often a pretrained model's head feature, from one eye, tells which camera took the picture.

    python benchmarks/cameras_from_head.py MODEL labels.csv [SPLIT]

A linear classifier is fitted on the training people and scored on SPLIT, `test` by default.
"""

import sys
from pathlib import Path

import torch
from torch import nn

import gazezoo
from gazezoo.models.assembly import build
from gazezoo.config.specs import Part
from gazezoo.config.specs import DataSpec
from gazezoo.data.source import Source
from gazezoo.runtime.device import Runtime
from gazezoo.scoring import Features

base, runtime = gazezoo.load_model(sys.argv[1]).task, Runtime.alone()
source = Source(DataSpec(dataset=Part(name="table"), path=Path(sys.argv[2])))
task = runtime.place(build(base.probe({"features": ["head"]})))
task.backbone, task.aggregator = runtime.place(base.backbone), runtime.place(base.aggregator)
((start, stop),) = task.head.keep


def read(split: str) -> tuple[torch.Tensor, torch.Tensor]:
    feed = gazezoo.Feed(source, task, split, runtime)
    cameras = torch.tensor(feed.samples.groups("camera")[feed.rows])
    return Features().of(task, feed, feed.rows)[:, 0, start:stop].cpu(), cameras


(x, y), (tested, truth) = read("train"), read(split := sys.argv[3] if sys.argv[3:] else "test")
torch.manual_seed(0)
classifier, mean, deviation = nn.Linear(stop - start, int(y.max()) + 1), x.mean(0), x.std(0)
optimizer = torch.optim.Adam(classifier.parameters(), 0.05)
for _ in range(300):
    optimizer.zero_grad()
    nn.functional.cross_entropy(classifier((x - mean) / deviation), y).backward()
    optimizer.step()
right = classifier((tested - mean) / deviation).argmax(1) == truth
print(f"{right.float().mean():.1%} of {len(truth):,} {split} images, among {int(y.max()) + 1} cameras")
