import time
from types import SimpleNamespace

import pytest

from spark_analyzer_assets.notify.jira import client
from tests.jira.desk import Desk
from tests.jira.stand_in import TOKEN, StandIn

both_flavours = pytest.mark.parametrize("flavour", ["cloud", "data_center"])


@pytest.fixture
def flavour():
    """For what does not depend on it. `both_flavours` overrides this."""
    return "cloud"


@pytest.fixture
def jira(flavour, monkeypatch):
    monkeypatch.setenv("TEST_JIRA_TOKEN", TOKEN)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with StandIn(flavour) as stand_in:
        yield stand_in
    assert stand_in.faults == [], "a fault was planted and never struck"


@pytest.fixture
def desk(tmp_path, jira, on_disk):
    return Desk(tmp_path, jira, on_disk)


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the client would have slept."""
    asked = []
    monkeypatch.setattr(client, "time", SimpleNamespace(**vars(time) | {"sleep": asked.append}))
    return asked
