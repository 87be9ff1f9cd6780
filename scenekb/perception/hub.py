"""Where a model's files are: a folder of the user's, or a snapshot from the Hugging Face hub."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from scenekb.errors import InvalidInput, Unavailable

_log = logging.getLogger(__name__)

_CHECKPOINT_FILES = ("*.json", "*.safetensors", "*.txt", "*.model")  # never a pickle


def model_folder(name: str, files: Sequence[str] = _CHECKPOINT_FILES) -> Path:
    """The network is used only when the model is not already here."""
    from huggingface_hub import errors, snapshot_download

    if Path(name).is_dir():
        return Path(name)
    try:
        with suppress(errors.LocalEntryNotFoundError):
            return Path(snapshot_download(name, allow_patterns=list(files), local_files_only=True))
        _log.info("Downloading %s (once)", name)
        return Path(snapshot_download(name, allow_patterns=list(files)))
    except errors.HFValidationError as error:
        raise InvalidInput(f"The model {name!r} is neither a folder nor a hub name such as owner/model.") from error
    except Exception as error:  # the hub's client passes on whatever its HTTP library raises
        raise Unavailable(
            f"Could not download {name}: {str(error).strip().partition(chr(10))[0]} "
            "Check the name and the network; HF_ENDPOINT selects a mirror."
        ) from error
