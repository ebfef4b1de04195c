"""The monitor's events against their targets. Ticks count instructions, so these figures do not vary."""

from bench import events, goals


def test_events_meet_their_targets():
    results = {"events": events.measure()}
    (goal,) = (goal for goal in goals.GOALS if goal.parts == ("events",))

    assert goal.misses(results) == []
    assert all(events.cost(results["events"], row) > 0 for row in events.ROWS if row not in events.UNMARKED.values())
