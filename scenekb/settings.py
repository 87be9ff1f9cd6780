"""Settings, read from SCENEKB_* environment variables."""

import os
from pathlib import Path

import platformdirs
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from scenekb.errors import InvalidInput, validation_message


def _is_root() -> bool:
    # PostgreSQL refuses to run as root, and the account that it runs under cannot enter root's home.
    return os.geteuid() == 0


def _default_home() -> Path:
    return Path("/var/lib/scenekb") if _is_root() else platformdirs.user_data_path("scenekb")


def _default_cache() -> Path:
    return Path("/var/cache/scenekb") if _is_root() else platformdirs.user_cache_path("scenekb")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SCENEKB_", frozen=True, env_ignore_empty=True)

    home: Path = Field(default_factory=_default_home)
    cache: Path = Field(default_factory=_default_cache)

    url: str | None = Field(default=None, pattern=r"^https?://[^/\s]+")
    token: SecretStr | None = None
    host: str = "127.0.0.1"
    port: int = Field(default=0, ge=0, le=65535)
    worker: bool = True
    maps_per_worker: int = Field(default=8, ge=1)
    change_wait_s: float = Field(default=120, gt=0)
    requests_per_second: int = Field(default=500, ge=1)

    postgres_url: SecretStr | None = None
    neo4j_url: SecretStr | None = None

    device: str = "auto"
    ray_address: str | None = Field(default=None, pattern=r"^[^/\s]+:\d+$")
    embedder: str | None = None
    detector: str | None = None
    vocabulary: Path | None = None

    llm_url: str | None = None
    llm_model: str | None = None
    llm_key: SecretStr | None = None
    llm_reply_tokens: int = Field(default=8000, ge=16)
    llm_context_tokens: int | None = Field(default=None, ge=3000)
    vlm_model: str | None = None
    grounder: str | None = None


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problems = [{**problem, "loc": [f"SCENEKB_{problem['loc'][0]}".upper()]} for problem in error.errors()]
        raise InvalidInput(validation_message(problems)) from None
