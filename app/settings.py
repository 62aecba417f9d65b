"""Everything an operator can set, read from `BREVOX_*` environment variables."""

from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="BREVOX_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("brevox", appauthor=False))
    database_url: SecretStr | None = None
    admin_key: SecretStr | None = None
    encryption_key: SecretStr | None = None
    embedding_model: str = "auto"
    hub_url: str | None = None
    datasets_dir: Path | None = None

    threads: int | None = Field(default=None, ge=1)
    queue_size: int = Field(default=32, ge=0)
    cache_mb: int = Field(default=64, ge=1)
    max_request_mb: int = Field(default=64, ge=1)
    upload_seconds: float = Field(default=60, gt=0)

    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    audit_days: int = Field(default=365, ge=1, le=36_500)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["auto", "json", "text"] = "auto"

    @property
    def admin_key_file(self) -> Path:
        return self.data_dir / "admin.key"

    @property
    def encryption_key_file(self) -> Path:
        return self.data_dir / "encryption.key"

    @property
    def address_file(self) -> Path:
        """Where `brevox serve` leaves its URL for the local command line."""
        return self.data_dir / "address"

    def find_admin_key(self) -> str | None:
        """The key that was given, or else the one that the first start made."""
        return _given_or_saved(self.admin_key, self.admin_key_file)

    def find_encryption_key(self) -> str | None:
        return _given_or_saved(self.encryption_key, self.encryption_key_file)

    @field_validator("data_dir", "datasets_dir")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, origins: object) -> object:
        if isinstance(origins, str):
            return [origin.rstrip("/") for origin in origins.replace(",", " ").split()]
        return origins

    @field_validator("log_level", "log_format", mode="before")
    @classmethod
    def _lower(cls, word: str) -> str:
        return word.lower()


def _given_or_saved(given: SecretStr | None, file: Path) -> str | None:
    if given is not None:
        return given.get_secret_value().strip() or None
    if file.exists():
        return file.read_text(encoding="utf-8-sig").strip() or None
    return None
