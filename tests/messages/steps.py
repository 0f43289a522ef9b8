"""The steps of making and sending messages, called directly."""

from spark_analyzer_assets.notify.digest import build_digests, queue_digests
from spark_analyzer_assets.notify.message import Message
from spark_analyzer_assets.notify.outbox import deliver, enqueue


def queue(fleet, channels, *titles):
    with fleet.deployment().warehouse.connect() as db:
        for title in titles:
            enqueue(db, Message("alert", title), channels, [title])


def send_queued(fleet, log=print, **options):
    return fleet.call(deliver, log, **options)


def digests(fleet):
    """By owner; None is the platform team."""
    deployment = fleet.deployment()
    with deployment.warehouse.connect() as db:
        return {digest.owner: digest.message for digest in build_digests(db, deployment.settings)}


def queue_todays_digests(fleet):
    deployment = fleet.deployment()
    with deployment.warehouse.connect() as db:
        return queue_digests(db, deployment.settings)
