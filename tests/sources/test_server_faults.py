"""A real History Server behind a proxy that misbehaves."""

import random
import shutil
from collections import Counter

import pytest

from tests.fault_proxy import FaultProxy
from tests.fleet import Fleet
from tests.logs import APP_ID, file_of
from tests.real_spark import RealHistoryServer
from tests.table_comparison import contents

pytestmark = pytest.mark.servers

CASES = ("small_files_1500", "spill_over_1gib", "skew_hot_key", "rdd_only", "no_jobs", "small_files_100")
FAULTS = (429, 500, 404, "html", "half", "hang")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    served = tmp_path_factory.mktemp("served")
    for case in CASES:
        shutil.copy(file_of(case), served)
    with RealHistoryServer("4.3.0", served, len(CASES)) as server:
        yield server


@pytest.fixture
def proxy(server):
    with FaultProxy(server.url) as proxy:
        yield proxy


def fleet_behind(folder, url, fetch, timeout="1m"):
    source = f'name = "s"\nhistory_server = "{url}"\nfetch = "{fetch}"\ntimeout = "{timeout}"\nretries = 1'
    return Fleet(folder, f"[[sources]]\n{source}", on_disk=True)


@pytest.fixture(scope="module", params=["logs", "api"])
def undisturbed(request, server, tmp_path_factory):
    fleet = fleet_behind(tmp_path_factory.mktemp("undisturbed"), server.url, request.param)
    fleet.analyse()
    return request.param, contents(fleet)


def test_each_kind_of_bad_answer_fails_one_run_which_a_later_pass_recovers(tmp_path, proxy, undisturbed):
    fetch, tables = undisturbed
    fleet = fleet_behind(tmp_path, proxy.url, fetch, timeout="2s")
    faults = dict(zip((APP_ID[case] for case in CASES[1:]), FAULTS[1:], strict=True))
    proxy.fault_for = lambda path: next((fault for app_id, fault in faults.items() if app_id in path), None)
    assert fleet.analyse()[0].outage is None
    errors = dict(fleet.values("select app_id, error from collection_failures"))
    causes = ("HTTP 500", "HTTP 404", "a login page", "cut off", "timed out")
    assert [cause in errors[app_id] for app_id, cause in zip(faults, causes, strict=True)] == [True] * 5
    assert fleet.values("select app_id from applications") == [APP_ID[CASES[0]]]

    # Now each request fails once at most, which the retries absorb.
    chance, seen = random.Random(1), Counter()
    proxy.fault_for = lambda path: (
        seen.update([path]) or (chance.choice([429, 500, "html", "half"]) if seen[path] == 1 else None)
    )
    fleet_behind(tmp_path, proxy.url, fetch).analyse()
    assert contents(fleet) == tables
    assert fleet.values("select count(*) from collection_failures") == [0]


def test_a_second_pass_fetches_nothing_and_a_first_makes_five_requests_a_run(tmp_path, proxy):
    fleet = fleet_behind(tmp_path, proxy.url, "api")

    def fetched(**options):
        proxy.paths.clear()
        fleet.collect(**options)
        return sum("/applications/" in path for path in proxy.paths)

    assert [fetched(), fetched(), fetched(refresh=True)] == [5 * len(CASES), 0, 5 * len(CASES)]


def test_a_server_that_restarts_in_mid_collection_uses_up_no_tries(tmp_path, server, proxy, undisturbed):
    fetch, tables = undisturbed
    fleet = fleet_behind(tmp_path, proxy.url, fetch)
    proxy.fault_for = lambda path: server.stop() if APP_ID["skew_hot_key"] in path else None
    assert "HTTP 502" in fleet.analyse()[0].outage
    assert fleet.values("select count(*) from collection_failures") == [0]
    proxy.fault_for = lambda path: None
    server.start()
    fleet.analyse()
    assert contents(fleet) == tables
