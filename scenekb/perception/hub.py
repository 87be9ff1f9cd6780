"""Where a model's files are."""

from pathlib import Path

from huggingface_hub import snapshot_download

_FILES = ["*.json", "*.safetensors", "*.txt", "*.model"]


def model_folder(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    return Path(snapshot_download(name, allow_patterns=_FILES))
