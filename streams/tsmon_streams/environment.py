"""Secrets stay out of settings files: `${NAME}` stands for an environment variable."""

import os
import re

from tsmon.errors import InputError

_VARIABLE = re.compile(r"\$\{(\w+)\}")


def expand(text: str, place: str) -> str:
    def look_up(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(f"{place}: the environment variable {match[1]} is not set")
        return os.environ[match[1]]

    return _VARIABLE.sub(look_up, text)
