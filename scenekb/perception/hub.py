"""Where a model's files are: a folder of the user's, or a snapshot from the Hugging Face hub."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from scenekb.errors import InvalidInput, Unavailable

_log = logging.getLogger(__name__)

_CHECKPOINT_FILES = ("*.json", "*.safetensors", "*.txt", "*.model")  # never a pickle


def model_folder(name: str, files: Sequence[str] = _CHECKPOINT_FILES) -> Path:
    """The network is used only when the model is not known to be here, whole."""
    from huggingface_hub import errors, hf_hub_download, snapshot_download

    if Path(name).is_dir():
        return Path(name)
    try:
        with suppress(errors.LocalEntryNotFoundError, errors.CachedRepoTreeNotFoundError):
            folder = Path(snapshot_download(name, allow_patterns=list(files), local_files_only=True))
            if not _cut_short(name, folder):
                return folder
        _log.info("Downloading %s (once)", name)
        folder = Path(snapshot_download(name, allow_patterns=list(files)))
        # With no list of the files even now, the hub cannot be reached, and what is here may well be all of them.
        with suppress(errors.CachedRepoTreeNotFoundError):
            for file in _cut_short(name, folder):
                hf_hub_download(name, file, revision=folder.name, force_download=True)
        return folder
    except errors.HFValidationError as error:
        raise InvalidInput(f"The model {name!r} is neither a folder nor a hub name such as owner/model.") from error
    except Exception as error:  # the hub's client passes on whatever its HTTP library raises
        raise Unavailable(
            f"Could not download {name}: {str(error).strip().partition(chr(10))[0]} "
            "Check the name and the network; HF_ENDPOINT selects a mirror."
        ) from error


def _cut_short(name: str, folder: Path) -> list[str]:
    """Raises if the cache has no list of the model's files, as when another program fetched only those that it needed.

    The hub's client then takes any snapshot for whole.
    """
    from huggingface_hub import get_cached_repo_tree

    listed = ((file, folder / file.path) for file in get_cached_repo_tree(name, revision=folder.name))
    return [file.path for file, path in listed if path.is_file() and path.stat().st_size != file.size]
