"""The tracer's file, held against the Trace Event Format."""

import json
import subprocess
import time
from itertools import pairwise

from apps_support import guest

WRITES = 12_000  # their records do not fit in the stream at once
FIELDS = {
    "M": {"name", "ph", "pid", "tid", "args"},
    "X": {"name", "cat", "ph", "pid", "tid", "ts", "dur", "args"},
    "i": {"name", "ph", "pid", "tid", "ts", "s"},
}


def slices(path):
    events = json.loads(path.read_text())["traceEvents"]
    assert all(set(event) == FIELDS[event["ph"]] for event in events)
    found = [event for event in events if event["ph"] == "X"]
    # Perfetto drops slices of one thread that overlap without nesting.
    for thread in {event["tid"] for event in found}:
        for first, second in pairwise(event for event in found if event["tid"] == thread):
            assert first["dur"] >= 0 and round(first["ts"] + first["dur"], 3) <= second["ts"]
    return events, found


def test_every_exit_of_a_protected_domain_is_there(run, tmp_path):
    path = tmp_path / "trace.json"
    run(guest("traced", f"writes={WRITES}", vcpus=2, app=[{"name": "trace", "file": path}]))
    events, exits = slices(path)
    assert [event["args"]["name"] for event in events if event["ph"] == "M"] == ["guest", "vCPU 0", "vCPU 1"]
    written = [event["args"]["value"] for event in exits if event["args"].get("address") == "0x1230"]
    assert written == [hex(number) for number in range(WRITES)]
    assert [event["args"] for event in exits if event["name"] == "hypercall"] == [{"address": "0x1000"}]
    assert events[-1]["name"] == "shutdown"


def test_ctl_records_a_running_domain(start, tmp_path):
    path = tmp_path / "trace.json"
    system = start(guest("debugged", vcpus=2, app=[{"name": "trace"}]))
    system.expect("counting")
    with subprocess.Popen(system.ctl_command("trace", path)) as recorder:
        # Its file is made once it has the stream.
        while not list(tmp_path.glob(".*")):
            assert recorder.poll() is None
            time.sleep(0.05)
        system.ctl("reboot")
        system.expect("counting")
        system.ctl("stop")
    events, exits = slices(path)
    assert recorder.returncode == 0
    assert [event["name"] for event in events if event["ph"] == "i"] == ["shutdown", "launch", "shutdown"]
    assert any(event["name"] == "port write" for event in exits)
