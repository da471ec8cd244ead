"""Downloads from the Hugging Face Hub, into its usual cache."""

from pathlib import Path

import huggingface_hub

from gazezoo.errors import UnavailableError


def download(repo: str, file: str, way_out: str, revision: str | None = None) -> Path:
    """Fetch a file from the Hugging Face Hub, unless its cache has it.

    Args:
        repo: `owner/name`.
        file: The file's path in that repository.
        way_out: What the user can do instead. It ends the `GazezooError` if the download fails.
        revision: A branch, tag or commit.

    Returns:
        The local copy.

    Example:
        >>> gazezoo.download("timm/resnet18.tv_in1k", "config.json", "Try again later.")  # doctest: +SKIP
    """
    try:
        return Path(huggingface_hub.hf_hub_download(repo, file, revision=revision))
    except Exception as error:  # The client passes on the errors of its own HTTP library.
        cause = str(error).strip().partition("\n")[0][:120]
        raise UnavailableError(
            f"Cannot download {file} from huggingface.co/{repo} ({type(error).__name__}: {cause}). {way_out}"
        ) from error
