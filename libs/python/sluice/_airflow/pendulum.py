"""The part of pendulum that DAG files commonly use, for a Python that lacks it."""

from __future__ import annotations

import calendar
import datetime as standard
import sys
import zoneinfo
from typing import Any

from sluice._airflow import state
from sluice._airflow.graph import words
from sluice._airflow.modules import Missing
from sluice.run import render

UTC = standard.timezone.utc
Duration, Date, Time = standard.timedelta, standard.date, standard.time
duration, date, time = Duration, Date, Time
MONDAY, TUESDAY, WEDNESDAY, THURSDAY, FRIDAY, SATURDAY, SUNDAY = range(7)
__path__: list[str] = []
tz = sys.modules[__name__]


def timezone(name: Any) -> Any:
    if name in ("UTC", "utc"):
        return UTC
    if name == "local":
        return standard.datetime.now().astimezone().tzinfo
    return zoneinfo.ZoneInfo(name) if isinstance(name, str) else name


Timezone = timezone


class DateTime(standard.datetime):
    def add(self, years: int = 0, months: int = 0, weeks: int = 0, days: int = 0, **clock: float) -> DateTime:
        year, month = divmod((self.year + years) * 12 + self.month - 1 + months, 12)
        day = min(self.day, calendar.monthrange(year, month + 1)[1])
        moved = self.replace(year=year, month=month + 1, day=day) + Duration(weeks=weeks, days=days)
        if clock and moved.tzinfo:  # hours are elapsed time, where days keep the time of day
            return instance((moved.astimezone(UTC) + Duration(**clock)).astimezone(moved.tzinfo))
        return moved + Duration(**clock)

    def subtract(self, **amounts: Any) -> DateTime:
        return self.add(**{unit: -amount for unit, amount in amounts.items()})

    def in_timezone(self, tz: Any) -> DateTime:
        return instance(self.astimezone(timezone(tz)))

    in_tz = in_timezone

    def start_of(self, unit: str) -> DateTime:
        if unit == "week":
            return self.subtract(days=self.weekday()).start_of("day")
        least = {"month": 1, "day": 1, "hour": 0, "minute": 0, "second": 0, "microsecond": 0}
        smaller: Any = dict(list(least.items())[["year", *least].index(unit) :])
        return self.replace(**smaller)

    def end_of(self, unit: str) -> DateTime:
        one: Any = {f"{unit}s": 1}
        return self.start_of(unit).add(**one) - Duration(microseconds=1)

    def to_date_string(self) -> str:
        return self.strftime("%Y-%m-%d")

    def __getattr__(self, name: str) -> Any:
        """Leave the rest to templates, which have pendulum's methods."""
        if name.startswith("_") or name == "nanosecond":
            raise AttributeError(name)
        if state.current.loading and state.current.read_connection:
            return Missing(f"pendulum.DateTime.{name}")

        def evaluate(expression: str, *args: Any) -> Any:
            zone = getattr(self.tzinfo, "key", "UTC")
            source = f"{{{{ macros.dateutil.parser.parse(moment).in_timezone(zone).{expression} }}}}"
            value = render(source, moment=self.isoformat(), zone=zone, args=args)
            return instance(value) if isinstance(value, standard.datetime) else value

        if name in _ATTRIBUTES:
            return evaluate(name)
        if name not in _METHODS and not (name.startswith("to_") and name.endswith("_string")):
            raise AttributeError(f"{name} needs pendulum, which this Python lacks")
        return lambda *args: evaluate(f"{name}({', '.join(f'args[{i}]' for i in range(len(args)))})", *args)


_ATTRIBUTES = words(
    """quarter day_of_week day_of_year week_of_year days_in_month int_timestamp timezone_name"""
)
_METHODS = words("""format on at first_of last_of nth_of next previous diff_for_humans""")


def instance(moment: standard.datetime, tz: Any = "UTC") -> DateTime:
    return DateTime.combine(moment.date(), moment.time(), moment.tzinfo or timezone(tz))  # type: ignore[return-value,unused-ignore]


def datetime(*args: Any, tz: Any = "UTC", **kwargs: Any) -> DateTime:
    return DateTime(*args, **{"tzinfo": timezone(tz), **kwargs})


def now(tz: Any = None) -> DateTime:
    return DateTime.now(timezone(tz or "local"))


def today(tz: Any = "local") -> DateTime:
    return now(tz).start_of("day")


def yesterday(tz: Any = "local") -> DateTime:
    return today(tz).subtract(days=1)


def tomorrow(tz: Any = "local") -> DateTime:
    return today(tz).add(days=1)


def parse(text: str, tz: Any = "UTC") -> DateTime:
    return instance(standard.datetime.fromisoformat(text.replace("Z", "+00:00")), tz)


def from_timestamp(seconds: float, tz: Any = "UTC") -> DateTime:
    return DateTime.fromtimestamp(seconds, timezone(tz))


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(Missing("pendulum"), name)
