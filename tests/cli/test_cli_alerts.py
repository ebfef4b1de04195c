"""An alert gets through wherever it falls in the core's stream, and takes nothing from that stream."""

from hypothesis import given, settings
from hypothesis import strategies as st

from senka.console.alerts import MAX_KEPT, Alerts
from senka.console.wire import WIRE_ALERT, WIRE_CONSOLE, Decoder, Encoder, Lines

ALERT = "1 1 2 4010a0 1 refusals: a burst"
ESCAPE = b"\x10"
TRICKY = st.lists(st.sampled_from([ESCAPE, b"M", b"\n", b"x"]), max_size=12).map(b"".join)


def announcement(mid_escape):
    """As sva-runtime/monitor/alerts.c writes it."""
    return (b"" if mid_escape else ESCAPE) + b"M\n\x10M" + ALERT.encode() + b"\n" + (ESCAPE if mid_escape else b"")


def receive(stream, step):
    decoder, lines, heard, rest = Decoder(), Lines(), [], []
    for start in range(0, len(stream), step):
        for channel, piece in decoder.decode(stream[start : start + step]):
            if channel == WIRE_ALERT:
                heard += filter(None, lines.feed(piece))
            else:
                rest += ((channel, byte) for byte in piece)
    return heard, rest


@settings(derandomize=True, max_examples=300)
@given(TRICKY, st.booleans(), st.integers(1, 9))
def test_no_bytes_of_the_core_hide_an_alert(before, mid_escape, step):
    assert receive(before + announcement(mid_escape), step)[0][-1] == ALERT


@settings(derandomize=True)
@given(TRICKY, TRICKY, st.integers(1, 9))
def test_consoles_lose_nothing_to_an_alert_and_cannot_forge_one(first, second, step):
    encoder = Encoder()
    stream = encoder.encode(WIRE_CONSOLE + 1, first) + encoder.encode(WIRE_CONSOLE + 2, second)
    for cut in range(len(stream) + 1):
        mid_escape = (cut - len(stream[:cut].rstrip(ESCAPE))) % 2
        interrupted = stream[:cut] + announcement(mid_escape) + stream[cut:]
        assert receive(interrupted, step) == ([ALERT], receive(stream, step)[1])


def test_neither_a_reply_nor_a_flood_takes_an_alert_back():
    alerts = Alerts()
    alert = alerts.hear(ALERT)
    assert alerts.hear(ALERT) is None
    for number in range(2 * MAX_KEPT):
        assert alerts.hear(f"1 0 255 0 {number:x} nothing happened")
    for reply in ({}, {"alerts": []}, {"alerts": 7}, {"alerts": [7]}, {"alerts_left_out": -1}):
        report = alerts.added_to(reply)
        assert (report["alerts"][0], len(report["alerts"])) == (alert, MAX_KEPT)
        assert report["alerts_left_out"] == MAX_KEPT + 1
