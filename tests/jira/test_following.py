"""What happens to a ticket after it is opened, in the cases that the scenario leaves out."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.jira.conftest import both_flavours
from tests.jira.desk import Desk, daily_runs
from tests.jira.site import Project
from tests.jira.stand_in import StandIn


@pytest.fixture
def ticket(desk, jira, clock):
    desk.have(daily_runs("ledger"))
    assert desk.changes() == [("ledger", "open")]
    return jira.ticket("ledger")


@pytest.fixture
def days_pass(desk, clock):
    def days_pass(days, waste_hours=20):
        clock.advance(days=days)
        desk.have(daily_runs("ledger", waste_hours, days))

    return days_pass


@pytest.mark.on_disk
def test_two_syncs_at_once_open_one_ticket(desk, jira, clock):
    desk.have(daily_runs("ledger"))
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(lambda _: desk.changes(), range(2))) == [[], [("ledger", "open")]]
    assert len(jira.issues) == 1


def test_closing_is_previewed_and_survives_lost_answers_with_one_comment(desk, jira, ticket, days_pass):
    ticket.comments += [ticket.fields["description"]] * 3
    days_pass(3, None)
    assert desk.changes(apply=False) == [("ledger", "close (fixed)")]
    assert (jira.writes, desk.values("select state from tickets")) == (["POST /issue"], ["open"])

    jira.fail(r"POST /issue/\d+/comment", takes_effect=True)
    jira.fail(r"POST /issue/\d+/transitions", 409)
    assert [len(desk.sync().errors) for _ in range(3)] == [1, 1, 0]
    assert (ticket.status, len(ticket.comments)) == ("Done", 4)

    ticket.set_status("In Progress")
    assert desk.changes() == [], "a person reopened it, so it stays open"


def test_a_reopening_whose_answer_is_lost_counts_as_the_one(desk, jira, ticket, days_pass):
    ticket.set_status("Done", "Done")
    days_pass(1)
    jira.fail(r"POST /issue/\d+/transitions", takes_effect=True)
    assert len(desk.sync().errors) == 1
    assert desk.changes() == []

    ticket.set_status("Done", "Done")
    days_pass(1)
    assert desk.changes() == []
    assert (ticket.status, ticket.moves) == ("Done", ["Reopen"])


def test_worsening_is_told_again_after_a_relapse(desk, jira, ticket, days_pass):
    for days, waste_hours in ((1, 50), (3, None), (3, 20), (1, 50)):
        days_pass(days, waste_hours)
        assert len(desk.changes()) == 1
    assert ["doubled" in comment for comment in jira.said(ticket)] == [True, False, False, True]


def test_reopening_a_declined_ticket_lifts_the_mute_and_deleting_it_does_not(desk, ticket):
    def mute_and_link():
        desk.changes()
        return desk.values("select mute_reason is not null, ticket from problems")

    ticket.set_status("Declined")
    assert mute_and_link() == [(True, ticket.key)]
    ticket.set_status("To Do")
    assert mute_and_link() == [(False, ticket.key)]
    ticket.set_status("Done", "WON\N{RIGHT SINGLE QUOTATION MARK}T FIX")
    assert mute_and_link() == [(True, ticket.key)]
    ticket.is_deleted = True
    assert mute_and_link() == [(True, None)]


@both_flavours
def test_a_replacement_is_found_behind_the_deleted_ticket_and_deleting_it_mutes(desk, jira, ticket, clock):
    ticket.is_deleted = True
    assert desk.changes() == [("ledger", "note as deleted")]
    clock.advance(days=1)
    jira.fail("POST /issue ", 504, takes_effect=True)
    assert len(desk.sync().errors) == 1
    clock.advance(days=1)
    assert desk.changes() == [("ledger", "link")]

    jira.ticket("ledger").is_deleted = True
    assert desk.changes() == [("ledger", "note as deleted")]
    clock.advance(days=1)
    assert desk.changes() == []
    assert (len(jira.issues), desk.values("select state from tickets")) == (2, ["wont_do"])


def test_a_new_warehouse_finds_the_old_ticket_and_another_environment_does_not(tmp_path, jira, ticket, clock):
    clock.advance(hours=1)
    other = Desk(tmp_path / "other", jira)
    other.have(daily_runs("ledger"))
    other.set_up('environment = "staging"')
    assert other.changes(apply=False) == [("ledger", "open")]
    other.set_up()
    assert other.changes() == [("ledger", "link")]
    assert other.values("select ticket from problems") == [ticket.key]


@pytest.mark.parametrize("flavour", ["data_center"])
def test_after_a_move_to_another_site_a_stranger_with_the_same_id_is_left_alone(desk, ticket, days_pass):
    with StandIn("cloud") as desk.jira:
        stranger = desk.jira.add("DATA", {"summary": "Order laptops"})
        migrated = desk.jira.add("DATA", ticket.fields)
        assert stranger.id == ticket.id
        desk.set_up()
        days_pass(3, None)
        desk.changes()
    assert (stranger.status, stranger.comments, migrated.status) == ("To Do", [], "Done")


def test_a_workflow_without_a_way_to_close_is_reported_and_a_named_transition_is_used(desk, jira, ticket, days_pass):
    days_pass(3, None)
    jira.projects["DATA"] = Project(transitions=(("Decline", "Declined"), ("Start", "In Progress")))
    (error,) = desk.sync().errors
    assert "set jira.close_transition (offered: Decline, Start)" in error

    jira.projects["DATA"] = Project(transitions=(("Abandon", "Done"), ("Resolve Issue", "Done"), ("Ship", "Done")))
    desk.set_up('close_transition = "ship"')
    assert desk.changes() == [("ledger", "close (fixed)")]
    assert ticket.moves == ["Ship"]
