"""Which problems get a ticket, and what it is created with."""

from spark_analyzer_assets.notify.digest import build_digests
from spark_analyzer_assets.notify.message import as_text
from tests.jira.conftest import both_flavours
from tests.jira.desk import daily_runs
from tests.jira.site import Project
from tests.logs import events_of

AWKWARD = next(event["App Name"] for event in events_of("awkward_name_and_secrets") if "App Name" in event)
MARKUP = r'" or labels != "x [~ana] !a.png! *b* _c_ \\ \{code} &lt; (x) :D http://example.com/a_b'


def test_only_owned_identified_recurring_and_costly_problems_get_tickets(desk, clock):
    desk.set_up('[[mutes]]\njob = "muted"\nreason = "known"\nuntil = "2030-01-01"')
    desk.have(
        daily_runs("just over", 3.34),
        daily_runs("at the limit", 2.5, days=4),
        daily_runs("twice", days=2),
        daily_runs("unowned", owner=None),
        daily_runs("pyspark-shell"),
        daily_runs("muted"),
        daily_runs("notebook", is_interactive=True),
    )
    assert desk.values("select count(distinct app_name) from problems") == [7]
    assert desk.changes() == [("just over", "open")]

    desk.set_up("min_runs = 1\nmin_weekly_core_hours = 9\nmax_per_owner_per_day = 9")
    assert desk.changes() == [("twice", "open"), ("at the limit", "open")]


def test_an_owner_gets_the_worst_three_a_day_and_a_preview_changes_nothing(desk, jira, clock):
    wastes = {"b": 40, "e": 10, "a": 50, "d": 20, "c": 30}
    desk.have(*(daily_runs(job, waste) for job, waste in wastes.items()), daily_runs("f", 5, owner="search"))

    previewed = desk.changes(apply=False)
    assert (jira.writes, desk.values("from tickets")) == ([], [])
    assert desk.changes() == previewed == [(job, "open") for job in "abcf"]
    clock.advance(hours=11)
    assert desk.changes() == []
    clock.advance(hours=1)
    assert desk.changes() == [(job, "open") for job in "de"]


@both_flavours
def test_an_owners_settings_replace_the_defaults_and_the_ticket_is_enough_to_act_on(desk, jira, clock):
    jira.projects["OPS"] = Project(required=("customfield_1",))
    desk.set_up("""assignee = "ana"
        labels = ["spark waste", ""]
        link_url = "https://jira.example.com"
        fields = { duedate = 2027-06-30 }
        [owners.Search.jira]
        project = "OPS"
        issue_type = "Bug"
        assignee = "bo"
        labels = ["search"]
        fields = { customfield_1 = { value = "Ranking" } }""")
    desk.have(daily_runs("ledger", 30), daily_runs("index", owner="search"))
    assert desk.changes() == [("ledger", "open"), ("index", "open")]

    def chosen(job):
        fields = jira.ticket(job).fields
        (assignee,) = fields["assignee"].values()
        return fields["project"]["key"], fields["issuetype"]["name"], assignee, fields["labels"][2:], fields["duedate"]

    assert chosen("ledger") == ("DATA", "Task", "ana", ["spark-waste"], "2027-06-30")
    assert chosen("index") == ("OPS", "Bug", "bo", ["search"], "2027-06-30")
    assert jira.ticket("index").fields["customfield_1"] == {"value": "Ranking"}

    shown = jira.ticket("ledger").description
    for fact in ("It spilled 2 GiB", "Measured: 2 GiB. Limit: 1 GiB.", "90 core-hours a week", "Use repartition(64)."):
        assert fact in shown.text.replace(".0 ", " ")
    assert shown.links == ["http://spark.example.com/history/1"] * 3

    deployment = desk.deployment()
    with deployment.warehouse.connect() as db:
        digests = {digest.owner: as_text(digest.message) for digest in build_digests(db, deployment.settings)}
    assert "DATA-1: https://jira.example.com/browse/DATA-1" in digests["payments"]


def test_a_ticket_links_to_its_problems_page(desk, jira, clock):
    desk.set_up('[web]\npublic_url = "https://tools.example.com/spark/"')
    desk.have(daily_runs("ledger"))
    assert desk.changes() == [("ledger", "open")]
    (problem_id,) = desk.values("select problem_id from problems")
    assert f"https://tools.example.com/spark/problems/{problem_id}" in jira.ticket("ledger").description.links


@both_flavours
def test_hostile_names_stay_text(desk, jira, clock):
    linked = daily_runs("ledger", 10, subject=f"{MARKUP}\nh1. big")
    for made_up in linked:
        made_up["findings"][0] |= {"message": "h1. big", "advice": "\x01", "url": "http://example.com/?o=1#job/a|b]"}
    desk.have(daily_runs(AWKWARD, 30), daily_runs("🔥" * 300, 20, subject="{&}" * 20_000), linked)
    assert desk.sync().errors == []

    awkward, _, ledger = jira.tickets()
    (job,) = desk.values("select job from problems where app_name = ?", AWKWARD)
    assert "<script>" in job and job.endswith("'); DROP TABLE findings; -- {code}")
    assert job in awkward.fields["summary"]
    assert job in awkward.description.text
    assert f"{MARKUP} h1. big\nh1. big\n" in ledger.description.text
    assert ledger.description.links[0].startswith("http://example.com/?o=1#job/a")
    assert [ticket.description.markup for ticket in jira.tickets()] == [[], [], []]
