"""Slack, Teams, e-mail and the other services that Apprise reaches."""

import re

from tsmon.errors import InputError
from tsmon_streams.environment import expand
from tsmon_streams.notify.channel import Channel, Undelivered
from tsmon_streams.notify.message import Message
from tsmon_streams.notify.settings import AppriseReceiver

_TYPES = {"critical": "failure", "warning": "warning", "info": "info", None: "success"}
_MARKUP = re.compile(r"(?<=[@\]])|(?<=:)(?=//)")
_LOOK_ALIKES = str.maketrans({"<": "‹", ">": "›", "\r": " "})


def inert(text: str) -> str:
    """Chat services would make links and mentions of a series' name. It reads the same."""
    return _MARKUP.sub("\u200b", text.translate(_LOOK_ALIKES))


class Chat(Channel):
    def __init__(self, receiver: AppriseReceiver, place: str) -> None:
        import apprise

        self.receiver, self.repeat = receiver, receiver.repeat
        self._apprise = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
        if not self._apprise.add(expand(receiver.url, f"{place}.url").strip()):
            raise InputError(f"{place}.url: Apprise does not understand this URL")
        self._service = str(self._apprise[0].service_name)

    def send(self, message: Message) -> None:
        title = " ".join(inert(message.title).split())
        body = "\n".join(filter(None, [inert(message.text), message.url]))
        if not self._apprise.notify(body, title, _TYPES[message.severity], body_format="text"):
            raise Undelivered(f"{self._service} did not take the message")

    def check(self) -> str:
        return f"is a valid URL for {self._service}"
