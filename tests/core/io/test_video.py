import os
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageOps

from gazezoo import GazezooError, read_image
from gazezoo.inference.inputs import find_inputs
from gazezoo.io.video import read_video
from support import noise


def film(path, images, codec="libx264", pixels="yuv420p", container=None, prepare=None):
    with av.open(path, "w", container) as file:
        width, height = images[0].size
        stream = file.add_stream(codec, 25, width=width, height=height, pix_fmt=pixels)
        if prepare:
            prepare(stream)
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_image(image)
            frame.pts = number
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return Path(path)


def greys(count):
    return [Image.new("RGB", (64, 48), (100 + 4 * number,) * 3) for number in range(count)]


def gap(one, other):
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_the_display_matrix_turns_and_then_mirrors(degrees, mirrored):
    (image,) = noise(1)
    path = film("a.mp4", [image], prepare=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored))
    turned = image.rotate(degrees, expand=True)
    assert gap(next(read_video(path)).image, ImageOps.mirror(turned) if mirrored else turned) < 8


def test_pixels_are_made_square():
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    assert next(read_video(film("a.mp4", greys(1), prepare=widen))).image.size == (96, 48)


@pytest.mark.parametrize("container", ["avi", "mpegts", "flv", "h264", "matroska"])
def test_any_container_under_any_name_has_rising_times_from_zero(container):
    path = film("clip.dat", greys(10), container=container)
    assert find_inputs([path], False)[0].kind == "video"
    shots = list(read_video(path))
    assert [shot.time_s for shot in shots] == pytest.approx(np.arange(10) / 25, abs=1e-3)
    assert all(gap(shot.image, grey) < 3 for shot, grey in zip(shots, greys(10), strict=True))


def test_a_damaged_frame_loses_no_other():
    path = film("clip.avi", greys(8), "mjpeg", "yuvj420p")
    with av.open(path) as container:
        start, size = [(packet.pos, packet.size) for packet in container.demux()][3]
    content = path.read_bytes()
    path.write_bytes(content[:start] + bytes(size) + content[start + size :])
    shots = []
    with pytest.raises(GazezooError, match="1 of 8 frames are damaged: 3"):
        shots.extend(read_video(path))
    assert [(shot.number, round(shot.time_s * 25)) for shot in shots] == [(n, n) for n in (0, 1, 2, 4, 5, 6, 7)]


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp"])
def test_an_animation_is_a_video(name):
    first, *rest = greys(3)
    first.save(name, save_all=True, append_images=rest, duration=[40, 100, 40], lossless=True)
    assert find_inputs([name], False)[0].kind == "video"
    assert [shot.time_s for shot in read_video(Path(name))] == pytest.approx([0, 0.04, 0.14])


def test_a_playlist_opens_no_other_file():
    film("private.mp4", greys(2))
    Path("list.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(GazezooError, match="cannot be read"):
        list(read_video(Path("list.mp4")))


def test_a_folder_is_read_through_links_and_what_is_skipped_is_said(caplog):
    for folder in ("photos", "elsewhere"):
        Path(folder).mkdir()
        noise(1)[0].save(f"{folder}/a.jfif", "JPEG")
    Path("photos/notes.txt").write_text("Taken on Monday.\n" * 500)
    Path("photos/linked").symlink_to("../elsewhere")
    Path("photos/loop").symlink_to(".")
    assert [str(item.name) for item in find_inputs(["photos"], False)] == ["a.jfif", "linked/a.jfif"]
    assert "skipped 2 " in caplog.text


def test_a_pipe_is_not_waited_for():
    os.mkfifo("pipe.jpg")
    with pytest.raises(GazezooError, match="pipe or a device"):
        read_image(find_inputs(["pipe.jpg"], False)[0].path)
