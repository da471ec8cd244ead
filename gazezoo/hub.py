"""Downloads from the Hugging Face Hub, into its usual cache."""

from pathlib import Path

import huggingface_hub

from gazezoo.errors import GazezooError


def download(repo: str, file: str, way_out: str, revision: str | None = None) -> Path:
    """The local copy of a file. `way_out` ends the message if there is none to be had."""
    try:
        return Path(huggingface_hub.hf_hub_download(repo, file, revision=revision))
    except Exception as error:  # The client passes on the errors of its own HTTP library.
        cause = str(error).strip().partition("\n")[0][:120]
        raise GazezooError(
            f"Cannot download {file} from huggingface.co/{repo} ({type(error).__name__}: {cause}). {way_out}"
        ) from error
