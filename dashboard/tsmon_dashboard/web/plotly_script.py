"""Plotly's browser library, served from the installed package and made quick to start."""

import gzip
import hashlib
import re
from functools import cache

from plotly.offline import get_plotlyjs
from starlette.requests import Request
from starlette.responses import Response

# The bundle ends by setting up some fifty kinds of trace, as in `.register([a(),b(),...])`.
_REGISTRATION = re.compile(r"\.register\(\[((?:[\w$]+\(\),?){20,})\]\)")
# All of it is one function, which its last lines pass to a module loader.
_FACTORY = re.compile(r"(?<=self : this, )(\(\) => \{.*\})(?=\)\);\s*$)", re.DOTALL)


def plotly_script(request: Request) -> Response:
    content, tag = compressed_plotly()
    headers = {"ETag": tag, "Cache-Control": "max-age=3600"}
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    headers["Content-Encoding"] = "gzip"
    return Response(content, media_type="text/javascript", headers=headers)


@cache
def compressed_plotly() -> tuple[bytes, str]:
    """The script and its ETag."""
    script = quick_to_start(str(get_plotlyjs())).encode()
    return gzip.compress(script, 5), f'"{hashlib.sha256(script).hexdigest()}"'


def quick_to_start(bundle: str) -> str:
    """A bundle that is built in another way stays as it is, and works but starts more slowly."""
    # A function in brackets is compiled as it arrives, and not parsed again when it is called.
    bundle = _FACTORY.sub(r"(\1)", bundle)
    # Maps and 3D take most of the start, so chart.js sets up only the kinds that it draws.
    return _REGISTRATION.sub(lambda found: f".deferred=[{found[1].replace('()', '')}]", bundle)
