"""The same models, run as the papers' own code runs them: float32, the default memory layout, plain Adam,
and Pillow decoding and zooming each view of each sample. It places no model and tunes no process, so it gets
none of the fast path."""

import csv
import time
from collections.abc import Callable, Iterable
from itertools import chain, islice, repeat
from pathlib import Path

import av
import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

import gazezoo
from gazezoo.config.resolving import resolve
from gazezoo.config.specs import Part
from gazezoo.data.trial import trial_batch
from gazezoo.geometry import angular_error_deg, to_vector
from gazezoo.models.assembly import build

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
SIZES = {"msa": [224, 200, 175, 150], "msa-seq": [224, 200, 175, 150, 175, 200, 224], "gaze360-lstm": [224] * 7}
_NORMALIZE = transforms.Compose(
    [transforms.ToTensor(), transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))]
)


def zoomed(image: Image.Image, crop: int, size: int = 224) -> Tensor:
    image = image.resize((size, size), Image.Resampling.BILINEAR)
    image = transforms.functional.center_crop(image, [round(crop * size / 224)] * 2)
    image = image.resize((size, size), Image.Resampling.BILINEAR)
    return _NORMALIZE(image)


class Files(Dataset):
    def __init__(self, table: Path, views: Callable[[list[Path], int, int], list[Tensor]], size: int = 224) -> None:
        self.size = size
        with table.open() as file:
            rows = [row for row in csv.DictReader(file) if row["split"] == "train"]
        self.paths, self.views = [table.parent / row["image"] for row in rows], views
        self.gaze = torch.tensor([[float(row[f"gaze_{axis}"]) for axis in "xyz"] for row in rows])

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        return torch.stack(self.views(self.paths, index, self.size)), self.gaze[index]


def zooms(paths: list[Path], index: int, size: int) -> list[Tensor]:
    return [zoomed(Image.open(paths[index]).convert("RGB"), crop, size) for crop in SIZES["msa"]]


def eyes(paths: list[Path], index: int, size: int) -> list[Tensor]:
    """Eight eye patches. Which eight makes no difference to the time."""
    images = (Image.open(paths[(index + k) % len(paths)]).convert("L").resize((size, size)) for k in range(8))
    return [transforms.functional.to_tensor(ImageOps.equalize(image)).expand(3, -1, -1) for image in images]


def batches(files: Files, size: int) -> Iterable[list[Tensor]]:
    workers = 4 if DEVICE.type == "cuda" else 0
    loader = DataLoader(
        files,
        size,
        True,
        num_workers=workers,
        drop_last=True,
        persistent_workers=bool(workers),
        pin_memory=bool(workers),
    )
    return chain.from_iterable(repeat(loader))


def rate(work: Iterable[object], warm: int, count: int) -> float:
    """Items a second, after `warm` untimed ones."""
    times = [time.perf_counter() for _ in islice(work, warm + count)]
    return count / (times[-1] - times[warm - 1])


def run(task: gazezoo.Task, views: Tensor, plan: gazezoo.Plan) -> gazezoo.Outputs:
    maps = task.backbone.feature_map(views.flatten(0, 1)).unflatten(0, views.shape[:2])
    return task.head(task.features(maps, plan))


def train(
    table: str, backbone: str, method: str, size: int, batch: int, warm: int, steps: int, recipe: str = "default"
) -> float:
    task = build(resolve(Part(name=backbone), method, recipe, {"image_size": size}).model).train()
    plan, supervised = trial_batch(task, batch).plan.to(DEVICE), isinstance(task, gazezoo.GazeTask)
    optimizer = torch.optim.Adam(task.to(DEVICE).parameters(), 1e-4)

    def step(views: Tensor, gaze: Tensor) -> float:
        views = views.to(DEVICE)
        targets = task.head.encode(gaze.to(DEVICE)[:, None]) if supervised else views[:, :, :1]
        loss = task.loss(run(task, views, plan), {"values": targets}, plan.counted)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return batch * rate(
        (step(*pair) for pair in batches(Files(Path(table), zooms if supervised else eyes, size), batch)), warm, steps
    )


def load(table: str, batch: int, steps: int) -> float:
    torch.set_num_threads(1)
    return batch * rate(batches(Files(Path(table), zooms), batch), 1, steps)


def probes(count: int, shots: int) -> float:
    """Probes a second, each fitted alone for 2,000 steps on features that are already extracted."""

    def fit() -> None:
        features, labels = torch.randn(shots + 64, 24), nn.functional.normalize(torch.randn(shots + 64, 3), dim=1)
        layers = [
            nn.Linear(24, 128),
            nn.ReLU(),
            nn.Linear(128, 64),
            nn.ReLU(),
            nn.Linear(64, 32),
            nn.ReLU(),
            nn.Linear(32, 2),
        ]
        mlp, features, labels = nn.Sequential(*layers).to(DEVICE), features.to(DEVICE), labels.to(DEVICE)
        optimizer = torch.optim.Adam(mlp.parameters(), 1e-4)

        def error(rows: slice) -> Tensor:
            yaw, pitch = mlp(features[rows]).unbind(1)
            return angular_error_deg(to_vector(yaw_rad=yaw, pitch_rad=pitch), labels[rows]).mean()

        for step in range(1, 2001):
            optimizer.zero_grad()
            error(slice(shots)).backward()
            optimizer.step()
            if step % 100 == 0:
                error(slice(shots, None)).item()

    return rate((fit() for _ in range(count + 1)), 1, count)


@torch.no_grad()
def predict(model: str, source: str, count: int, warm: int) -> float:
    """Examples a second: one crop again and again, or each window of a video afresh."""
    task = gazezoo.load_model(model).task
    plan, sizes = trial_batch(task).plan.to(DEVICE), SIZES[task.spec.method]
    task.to(DEVICE)
    if source.endswith(".mp4"):
        with av.open(source) as container:
            frames = [frame.to_image() for frame in container.decode(video=0)]
        windows = (
            [frames[k] for k in np.clip(np.arange(t - 3, t + 4), 0, len(frames) - 1)] for t in range(len(frames))
        )
    else:
        windows = ([Image.open(source).convert("RGB")] * 4 for _ in repeat(0))
    views = (torch.stack([zoomed(*pair) for pair in zip(window, sizes, strict=True)])[None] for window in windows)
    answers = (task.head.decode(run(task, one.to(DEVICE), plan)).direction.cpu() for one in views)
    return rate(chain([None] * (not warm), answers), max(warm, 1), count)
