"""The settings file."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, field

from tsmon.errors import InputError
from tsmon.monitors.settings import MonitorSettings
from tsmon.options import Options, convert


class Settings(Options, frozen=True, kw_only=True):
    """The service and the dashboard check their own tables, which the library does not use."""

    store: str = "sqlite:///tsmon.db"
    monitors: Annotated[tuple[MonitorSettings, ...], Meta(min_length=1)] = (MonitorSettings(),)
    service: dict[str, Any] = field(default_factory=dict)
    notify: dict[str, Any] = field(default_factory=dict)
    dashboard: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        names = [monitor.name for monitor in self.monitors]
        if len(set(names)) < len(names):
            raise ValueError("monitors: give each monitor a `name` of its own")


Config = Settings | MonitorSettings | Mapping[str, Any] | str | PathLike[str] | None


def load_settings(config: Config) -> Settings:
    """Read and check settings.

    Args:
        config: A settings file's path, or a dictionary of a whole file or of one monitor. None
            gives the defaults.

    Returns:
        The settings, checked. `monitors` holds each monitor's.

    Raises:
        InputError: A key is unknown, or a value is bad.

    Example:
        >>> load_settings({"name": "plant", "high": 90}).monitors[0].name
        'plant'
    """
    if config is None:
        return Settings()
    if isinstance(config, Settings):
        return config
    if isinstance(config, MonitorSettings):
        return Settings(monitors=(config,))
    if isinstance(config, Mapping):
        if config.keys() & set(Settings.__struct_fields__):
            return convert(config, Settings)
        return load_settings(convert(config, MonitorSettings))
    try:
        return convert(tomllib.loads(Path(config).read_text("utf-8-sig")), Settings)
    except OSError as error:
        raise InputError(f"{config}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{config}: {error}") from None
