"""From receivers' settings to their channels. Nothing connects until it is used."""

from tsmon.errors import InputError
from tsmon_streams.notify import settings as kinds
from tsmon_streams.notify.alertmanager import Alertmanager
from tsmon_streams.notify.channel import Channel
from tsmon_streams.notify.chat import open_chats
from tsmon_streams.notify.topic import Topic
from tsmon_streams.notify.webhook import Webhook


def open_channels(settings: kinds.NotifySettings) -> list[Channel]:
    channels: list[Channel] = []
    for index, receiver in enumerate(settings.receivers):
        place = f"notify.receivers[{index}]"
        match receiver:
            case kinds.WebhookReceiver():
                channels.append(Webhook(receiver, place))
            case kinds.AlertmanagerReceiver():
                channels.append(Alertmanager(receiver, place))
            case kinds.AppriseReceiver():
                channels.extend(open_chats(receiver, place))
            case kinds.KafkaReceiver():
                channels.append(Topic(receiver))
    names = [channel.receiver.name for channel in channels]
    if taken := [name for name in names if names.count(name) > 1]:
        raise InputError(f"notify.receivers: {taken[0]!r} also names a target of another receiver")
    return channels
