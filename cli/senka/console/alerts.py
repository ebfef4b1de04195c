"""The monitor's alerts, which the runtime writes to the line itself (docs/monitor.md)."""

import re
from typing import Any

Alert = dict[str, Any]

ACTIONS = ("log", "stop", "halt")
NO_DOMAIN = 0xFF
MAX_KEPT = 1000
_ALERT = re.compile(r"(\d{1,20}) ([0-2]) (\d{1,3}) ([0-9a-f]{1,16}) ([0-9a-f]{1,16}) ([ -~]{1,200})", re.ASCII)


def describe(alert: Alert) -> str:
    domain = "no domain" if alert.get("domain") is None else f"domain {alert['domain']}"
    details = f"{domain}, address {alert.get('address')}, value {alert.get('value')}"
    return f"alert {alert.get('number')}: {alert.get('text')} ({details}; action: {alert.get('action')})"


class Alerts:
    """The first that were heard, and a count of the rest. The core can imitate one, so none replaces another."""

    def __init__(self) -> None:
        self._heard: list[Alert] = []
        self._left_out = 0

    def hear(self, line: str) -> Alert | None:
        """Return the alert, if the line is one and is news."""
        if not (match := _ALERT.fullmatch(line)):
            return None
        number, action, domain, address, value, text = match.groups()
        alert = {
            "number": int(number),
            "text": text,
            "action": ACTIONS[int(action)],
            "domain": None if int(domain) == NO_DOMAIN else int(domain),
            "address": f"0x{address}",
            "value": f"0x{value}",
        }
        if alert in self._heard:
            return None
        if len(self._heard) < MAX_KEPT:
            self._heard.append(alert)
        else:
            self._left_out += 1
        return alert

    def added_to(self, reply: dict[str, Any]) -> dict[str, Any]:
        """A reply has alerts of its own if it comes through `senka run`, which heard them."""
        relayed = reply.get("alerts")
        others = [each for each in relayed if isinstance(each, dict)] if isinstance(relayed, list) else []
        left_out = reply.get("alerts_left_out")
        return reply | {
            "alerts": self._heard + [each for each in others if each not in self._heard],
            "alerts_left_out": max(self._left_out, left_out if isinstance(left_out, int) else 0),
        }
