"""Downloads, against a loopback server that answers as the hub's file endpoint does."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants
from PIL import Image
from skimage.data import astronaut

import gazezoo
from support import json_lines, untrained


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The files that the server has, by `owner/name/file`."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            _, owner, name, _, _, file = self.path.split("/")
            path = files.get(f"{owner}/{name}/{file}")
            self.body = path.read_bytes() if path else b""
            self.send_response(200 if path else 404)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(self.body).hexdigest())
            self.send_header("Content-Length", str(len(self.body)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.delenv("GAZEZOO_YUNET", raising=False)
        yield files
        server.shutdown()


def test_a_model_folder_loads_from_the_hub(hub, tmp_path, caplog):
    untrained().save("model")
    hub.update({f"lab/gaze/{path.name}": path for path in (tmp_path / "model").iterdir()})
    assert gazezoo.load_model("hf:lab/gaze").config == gazezoo.load_model("model").config
    assert "Licence of hf:lab/gaze: CC0" in caplog.text


def test_a_published_model_and_the_detector_download_by_name(hub, cli, checkpoint, shared):
    hub["hysts/ptgaze-eth-xgaze-resnet18/model.safetensors"] = checkpoint("ptgaze-xgaze-resnet18")
    hub["opencv/face_detection_yunet/face_detection_yunet_2023mar.onnx"] = next(shared.glob("data/yunet/*.onnx"))
    Image.fromarray(astronaut()).save("photo.jpg")
    status, out, err = cli("predict", "xgaze-resnet18", "photo.jpg")
    assert (status, len(json_lines(out))) == (0, 1)
    assert "CC BY-NC-SA" in err


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("xgaze-resnet18", "Cannot download.*gazezoo import"),
        ("hf:no/such", "model folder"),
        ("l2cs-resnet50", "not on a hub"),
        ("xgaze-resnet", "Did you mean"),
    ],
)
def test_a_model_that_cannot_be_had_says_what_to_do(hub, name, message):
    with pytest.raises(gazezoo.GazezooError, match=message):
        gazezoo.load_model(name)


def test_list_models_gives_source_data_crop_and_licence(cli):
    line = next(line for line in cli("list", "models")[1].splitlines() if "xgaze-resnet18" in line)
    assert all(fact in line for fact in ("huggingface.co/hysts", "ETH-XGaze", "normalized-face", "CC BY-NC-SA"))
