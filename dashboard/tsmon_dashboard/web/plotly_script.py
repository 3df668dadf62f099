"""Plotly's browser library, served from the installed package."""

import gzip
from functools import cache

from plotly.offline import get_plotlyjs, get_plotlyjs_version
from starlette.requests import Request
from starlette.responses import Response


def plotly_script(request: Request) -> Response:
    headers = {"ETag": f'"{get_plotlyjs_version()}"', "Cache-Control": "max-age=3600"}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    headers["Content-Encoding"] = "gzip"
    return Response(compressed_plotly(), media_type="text/javascript", headers=headers)


@cache
def compressed_plotly() -> bytes:
    return gzip.compress(str(get_plotlyjs()).encode(), 5)
