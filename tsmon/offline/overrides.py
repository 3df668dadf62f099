"""Settings with a user's passing choices laid over them, and as text to keep."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from tsmon.engine.settings import SeriesRule
from tsmon.errors import InputError, suggest
from tsmon.io.fields import Fields
from tsmon.monitors.settings import MonitorSettings
from tsmon.options import Duration, convert
from tsmon.settings import Config, Settings, load_settings


def choose_settings(
    config: Config,
    *,
    monitor: str | None = None,
    sensitivity: float | None = None,
    preset: str | None = None,
    fields: Fields | None = None,
) -> Settings:
    """Each choice holds for every monitor. A rule for some series still overrides its monitor."""
    settings = load_settings(config)
    monitors = [each for each in settings.monitors if monitor in (None, each.name)]
    if not monitors:
        names = (each.name for each in settings.monitors)
        raise InputError(f"There is no monitor {monitor!r}. {suggest(str(monitor), names)}")
    changes: dict[str, Any] = {}
    if sensitivity is not None:
        changes["sensitivity"] = float(sensitivity)
    if preset is not None:
        changes |= {"preset": preset, "detectors": None}
    convert(changes, SeriesRule)
    chosen = []
    for each in monitors:
        try:
            overridden = each.fields.overridden_by(fields or Fields())
            chosen.append(replace(each, fields=overridden, **changes))
        except ValueError as error:
            raise InputError(f"monitor {each.name!r}: {error}") from None
    return replace(settings, monitors=tuple(chosen))


def settings_toml(config: Config, connections: bool = True) -> str:
    """The text of a settings file, without what is at its default.

    Text for others to read leaves out the `connections`, whose addresses may hold secrets.

    >>> print(settings_toml({"sensitivity": 0.7, "silent_after": 600}).strip())
    [[monitors]]
    sensitivity = 0.7
    silent_after = "10m"
    """
    import tomlkit

    settings = load_settings(config)
    monitors = _plain(settings.monitors)
    if connections:
        return tomlkit.dumps(_plain(settings) | {"monitors": monitors})
    for table in (*monitors, *(monitor.get("labels", {}) for monitor in monitors)):
        table.pop("source", None)
    return tomlkit.dumps({"monitors": monitors})


def edited_toml(path: Path, monitor: MonitorSettings) -> str:
    """A settings file's text, comments and all, with what differs in the monitor of this name."""
    import tomlkit

    before = load_settings(path).monitors
    place = [each.name for each in before].index(monitor.name)
    document = tomlkit.parse(path.read_text("utf-8-sig"))
    if "monitors" not in document:
        return f"{document.as_string()}\n{settings_toml(monitor)}"
    tables: Any = document["monitors"]
    unchanged = _plain(before[place])
    for key, value in _plain(monitor).items():
        if value != unchanged.get(key):
            tables[place][key] = value
    return document.as_string()


def _plain(value: Any) -> Any:
    if isinstance(value, msgspec.Struct):
        config = value.__struct_config__
        table = {config.tag_field: config.tag} if config.tag_field else {}
        for field in msgspec.structs.fields(value):
            made = field.default_factory is not msgspec.NODEFAULT
            if getattr(value, field.name) != (field.default_factory() if made else field.default):
                table[field.encode_name] = _plain(getattr(value, field.name))
        return table
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Duration) else value
