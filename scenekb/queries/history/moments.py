"""Times as people give them. One with no zone is in the service's own."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from dateparser.date import DateDataParser

from scenekb.errors import InvalidInput
from scenekb.graphstore.reader import MapReader

MAX_TIME_LENGTH = 60
_DAY_AND_MONTH = re.compile(r"(?<![\d./-])(\d\d?)[./-](\d\d?)[./-]\d{2,4}")
_SHORTER_THAN_A_DAY = re.compile(r"\b(now|hours?|minutes?|mins?|seconds?)\b", re.IGNORECASE)


class Moment(NamedTuple):
    """A day is a stretch of time: changes since it count from its start, and it is remembered as it ended."""

    since_ns: int
    until_ns: int


def moment_of(reader: MapReader, text: str) -> Moment:
    if span := reader.record("span", text):
        return Moment(span[1] + 1, span[1])
    if moment := parse_time(text):
        return moment
    raise InvalidInput(
        f"{text!r} is neither a deployment of this map nor a time. Give one like 2027-01-31T14:00Z or 'yesterday'."
    )


def parse_time(text: str) -> Moment | None:
    if len(text) > MAX_TIME_LENGTH:
        return None
    if (date := _DAY_AND_MONTH.search(text)) and max(numbers := {*map(int, date.groups())}) <= 12 and len(numbers) > 1:
        raise InvalidInput(f"{date[0]!r} could be day first or month first. Write it as year-month-day.")
    settings = {"PREFER_DATES_FROM": "past", "RETURN_AS_TIMEZONE_AWARE": True, "RETURN_TIME_AS_PERIOD": True}
    try:
        parsed = DateDataParser(["en"], settings=settings | {"PREFER_DAY_OF_MONTH": "first"}).get_date_data(text)
        if not (time := parsed.date_obj):
            return None
        if parsed.period == "time" or _SHORTER_THAN_A_DAY.search(text):
            return Moment(_unix_ns(time), _unix_ns(time))
        midnight = time.replace(hour=0, minute=0, second=0, microsecond=0)
        return Moment(_unix_ns(midnight), _unix_ns(midnight + timedelta(days=1)) - 1)
    except (OverflowError, ValueError):
        return None


def _unix_ns(time: datetime) -> int:
    return round(time.timestamp() * 1e6) * 1000
