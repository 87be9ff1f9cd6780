"""Programs from conda-forge, through rattler."""

import asyncio
import logging
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import yaml

from scenekb.errors import Unavailable

_CHANNEL = "conda-forge"

log = logging.getLogger(__name__)


def install_packages(prefix: Path, title: str, specs: Sequence[str]) -> None:
    try:
        with tempfile.TemporaryDirectory(dir=prefix) as downloads:
            asyncio.run(_install(prefix, title, specs, Path(downloads)))
    except Exception as error:  # rattler's exceptions share no base class
        raise Unavailable(
            f"Could not install {title} from conda-forge: {error}\n"
            "Check the network, and HTTPS_PROXY, SSL_CERT_FILE or CONDA_CHANNEL_ALIAS if it needs them; then run again."
        ) from error


def channel() -> str:
    """conda-forge, at the mirror that conda itself would use."""
    condarc = Path(os.environ.get("CONDARC") or "~/.condarc").expanduser()
    config = (yaml.safe_load(condarc.read_bytes()) if condarc.is_file() else None) or {}
    mirror = (
        os.environ.get("CONDA_CHANNEL_ALIAS")
        or (config.get("custom_channels") or {}).get(_CHANNEL)
        or config.get("channel_alias")
    )
    return f"{mirror.rstrip('/')}/{_CHANNEL}" if mirror else _CHANNEL


async def _install(prefix: Path, title: str, specs: Sequence[str], downloads: Path) -> None:
    import rattler  # a large library, needed on first use only

    config = rattler.Config.load_from_default_locations("pixi")
    client = rattler.Client.from_config(config)
    records = await rattler.solve(
        [channel()],
        specs,
        gateway=rattler.Gateway.from_config(config, downloads / "index", client),
        virtual_packages=rattler.VirtualPackage.detect(),  # without them the solver silently picks old builds
    )
    log.info("Installing %s from conda-forge (%d MB, once)", title, sum(record.size or 0 for record in records) / 1e6)
    await rattler.install(records, prefix, cache_dir=downloads / "packages", client=client, show_progress=False)
