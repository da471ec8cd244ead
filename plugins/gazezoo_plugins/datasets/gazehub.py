"""Datasets as the GazeHub scripts (Cheng et al.) leave them: `Label/*.label` beside `Image/`."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from gazezoo import Crop, Dataset, DatasetInfo, GazezooError, LabelFrame, first
from gazezoo.geometry import unit
from gazezoo_plugins.datasets.download import GAZE, gaze_from_radians, leave_one_out, locate, refuse
from gazezoo_plugins.datasets.label_file import header_of, read_label_file, vectors


class _Layout(NamedTuple):
    name: str
    header: str
    crop: Crop
    label_frame: LabelFrame
    split: str


_MPII_FACE = _Layout(
    "MPIIFaceGaze",
    "Face Left Right Origin WhichEye 3DGaze 3DHead 2DGaze",
    "normalized-face",
    "z-scaled",
    "leave one person out",
)
_MPII_EYE = _Layout("MPIIGaze", "Image Origin WhichEye 3DGaze 3DHead 2DGaze", "eye", "z-scaled", "leave one person out")
_GAZE360 = _Layout(
    "Gaze360", "Face Left Right Origin 3DGaze 2DGaze", "face", "camera-ray", "official, less the rows without a face"
)
_XGAZE = _Layout(
    "ETH-XGaze", "face gaze head origin", "normalized-face", "normalized", "drawn from the training people"
)
_RTGENE = _Layout("RT-GENE", "Face Left Right Origin 3DGaze 3DHead 2DGaze", "face", "head", "official folds")
_EYEDIAP = _Layout(
    "EyeDiap",
    "Face Left Right metapath 3DGaze 3DHead 2DGaze",
    "normalized-face",
    "normalized",
    "a fold for each file",
)
_AGREES = np.cos(np.radians(1))


class GazeHub(Dataset):
    """The header tells which dataset it is.

    Settings:
        crop: `eyes` takes the eye patches in place of the face.
        images: the folder that image paths start from, if that is not `Image/`.
        order: ETH-XGaze's two angles, which its header does not tell. Its own script writes pitch first.
        label_frame: for files from a script that normalizes otherwise.
    """

    root: Path

    def __init__(
        self,
        data: Path,
        crop: Literal["face", "eyes"] = "face",
        images: Path | None = None,
        order: Literal["pitch-yaw", "yaw-pitch"] | None = None,
        label_frame: LabelFrame | None = None,
    ) -> None:
        self.files, self.layout, folder = _find(data)
        places = [folder / "Image", folder]
        if self.layout is _XGAZE:
            places.insert(0, folder / "Image" / "train")
        self.root = images or next(place for place in places if place.is_dir())
        self.eyes = crop == "eyes" and self.layout is not _MPII_EYE
        self.order = order
        layout = self.layout
        if self.eyes and layout is _XGAZE:
            raise GazezooError("GazeHub's ETH-XGaze has no eye patches.")
        if layout not in (_GAZE360, _XGAZE):
            self.folds = tuple(sorted({path.stem for path in self.files} - {"valid"}))
        self.info = DatasetInfo(
            crop="eye" if self.eyes else layout.crop,
            label_frame=label_frame or layout.label_frame,
            licence=f"{layout.name}'s own",
            split=f"GazeHub {layout.name}: {layout.split}",
            video=False,
        )

    def rows(self) -> pd.DataFrame:
        rows = pd.concat([self._file(path) for path in self.files], ignore_index=True)
        if self.layout is _RTGENE:
            # The training files list the test files' images again, beside the inpainted ones.
            tested = rows["file"].map({str(path): path.parent.name == "test" for path in self.files})
            rows = rows.assign(tested=tested)[tested | ~rows["image"].isin(rows["image"][tested])]
        return rows

    def _file(self, path: Path) -> pd.DataFrame:
        table = read_label_file(path)
        layout = self.layout
        rows = table[["file", "line"]].assign(group=path.stem)
        rows[GAZE] = self._gaze(table, path)
        main = table[layout.header.split()[0]]
        if layout is _GAZE360:
            rows = rows.assign(subject=table["Origin"].str.partition("/")[0], split=path.stem)
        elif layout is _RTGENE:
            rows["subject"] = main.str.extract(r"(s\d{3})", expand=False).fillna(path.stem)
        else:
            rows["subject"] = path.stem if layout in (_MPII_FACE, _MPII_EYE) else main.str.partition("/")[0]
        if not self.eyes:
            return rows.assign(image=main)
        # MPIIFaceGaze's `Left` is the eye on the image's left, which is the subject's right.
        columns = {"left": "Right", "right": "Left"} if layout is _MPII_FACE else {"left": "Left", "right": "Right"}
        return pd.concat(
            [rows.assign(image=table[name], patch=patch, clip=main, frame=0) for patch, name in columns.items()]
        )

    def _gaze(self, table: pd.DataFrame, path: Path) -> np.ndarray:
        if self.layout is _XGAZE:
            if self.order is None and "yp" in path.stem.lower():
                raise GazezooError(
                    f"The name {path.name} suggests that its angles were reordered. Say how they stand with "
                    "--set dataset.order=yaw-pitch, or pitch-yaw."
                )
            yaw, pitch = vectors(table, "gaze", 2).T[:: 1 if self.order == "yaw-pitch" else -1]
            return gaze_from_radians(table, yaw_rad=yaw, pitch_rad=pitch)
        yaw, pitch = vectors(table, "2DGaze", 2).T
        gaze = gaze_from_radians(table, yaw_rad=yaw, pitch_rad=pitch)
        # Gaze360's vector stays in its own axes.
        stated = unit(vectors(table, "3DGaze", 3)) * ((-1, -1, 1) if self.layout is _GAZE360 else 1)
        refuse(table, ~((gaze * stated).sum(1) > _AGREES), "2DGaze, read as yaw and pitch, disagrees with 3DGaze")
        return gaze

    def split(self, rows: pd.DataFrame, fold: str) -> pd.Series:
        split = leave_one_out(rows["group"], fold).where(rows["group"] != "valid", "val")
        if "tested" in rows and rows["tested"].any():
            split = split.where((split == "train") | rows["tested"], "unused")
        return split


def _find(data: Path) -> tuple[list[Path], _Layout, Path]:
    """The files to read, their layout, and the folder above the labels. `data` may name one file or their folder."""
    if data.suffix == ".label" or data.name in ("Label", "ClusterLabel"):
        labels = data.parent if data.is_file() else data
    else:
        folder = locate(data, "*Label", "Label/ with .label files, beside Image/")
        labels = folder / "ClusterLabel" if (folder / "ClusterLabel").is_dir() else folder / "Label"
    files = [data] if data.is_file() else sorted(labels.rglob("[!.]*.label"))
    if not files:
        raise GazezooError(
            f"Expected .label files in {labels}. It holds {first(sorted(p.name for p in labels.glob('*'))) or 'none'}."
        )
    headers = {path: " ".join(header_of(path)) + " " for path in files}
    # ETH-XGaze's test file has no gaze, and Gaze360's unused rows belong to no split.
    files = [path for path in files if not headers[path].startswith("face head ") and path.stem != "unused"] or files
    layouts = (_MPII_FACE, _MPII_EYE, _GAZE360, _XGAZE, _RTGENE, _EYEDIAP)
    layout = next((layout for layout in layouts if headers[files[0]].startswith(layout.header + " ")), None)
    for path in files:
        if layout is None or not headers[path].startswith(layout.header + " "):
            why = (
                "has points on a screen, not 3D gaze"
                if "2DPoint" in headers[path]
                else "is not a known layout with gaze"
            )
            raise GazezooError(f"{path} {why}. Its header is {headers[path].strip()[:100]!r}.")
    assert layout is not None
    if layout is _XGAZE and len(files) > 1:
        raise GazezooError(f"{labels} has several training lists: {first(p.name for p in files)}. Give one as --data.")
    if layout is _GAZE360 and (odd := [path for path in files if path.stem not in ("train", "val", "test")]):
        raise GazezooError(f"Expected train.label, val.label and test.label, but found {odd[0]}.")
    return files, layout, labels.parent
