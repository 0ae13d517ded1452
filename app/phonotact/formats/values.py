"""Dates and numbers as people and spreadsheets write them.

Some can be read in two ways, as `03/04/2026` and `1,234` can. So each function gives every reading,
under the name of the convention that it follows, and the caller chooses or refuses.
"""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

from phonotact.errors import InputError, quoted

Quantity = Decimal | date | datetime

_DATE = re.compile(
    r"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?P<day>
        \d{1,4}(?P<mark>[-/.])\d\d?(?P=mark)\d{1,4}
      | \d{8}(?=[-t_\ ]\d{4})
      | (?:\d{4}|\d\d?(?:st|nd|rd|th)?)[-/.\ ]*[a-z]{3,9}[-/.,\ ]*\d{1,4}
      | [a-z]{3,9}[-/.\ ]+\d\d?(?:st|nd|rd|th)?[-/,\ ]+\d{4})
    (?:(?:[-t_\ ]|,\ |\ at\ )
       (?P<hour>\d\d?)(?:(?P<colon>[-:.]?)(?P<minute>\d\d)
       (?:(?P=colon)(?P<second>\d\d(?:[.,]\d+)?))?)?
       \ ?(?P<half>[ap]\.?m\.?)?
       \ ?(?P<zone>[a-z]{1,5})?\ ?(?P<offset>[-+]\d\d?(?::?\d\d)?)?
       (?:\ ?[(\[].*[)\]]|(?<=\d)\ [a-z]{3,5})?
    )?""",
    re.VERBOSE | re.ASCII,
)
_YEAR_LAST = re.compile(r"([a-z]{3} \d\d?) (\d\d:\d\d:\d\d(?: [a-z]+)?) (\d{4})$")
"""As `date` prints it: `Mon Mar 2 09:30:00 UTC 2026`."""
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_MONTHS = "january february march april may june july august september october november december"
# Abbreviations with several meanings, such as CST and IST, are left out.
_ZONE_HOURS = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "bst": 1,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "msk": 3,
    "jst": 9,
    "kst": 9,
    "aest": 10,
    "aedt": 11,
    "edt": -4,
    "est": -5,
    "cdt": -5,
    "mdt": -6,
    "mst": -7,
    "pdt": -7,
    "pst": -8,
}

_AMOUNT = re.compile(
    r"([-+\u2212]?)(?:[$€£¥] ?)?([0-9.,' \u2019]*[0-9](?:e[-+]?[0-9]{1,3})?) ?[$€£¥]?"
)
_NUMBER = r"(\d*|[1-9]\d{0,2}([G' \u2019])(?:\d{2,3}\2)*\d{3})(D\d+)?(e.*)?"
_NUMBERS = {
    point: re.compile(_NUMBER.replace("G", group).replace("D", re.escape(point)))
    for point, group in (".,", ",.")
}


def date_readings(text: str) -> dict[str, date | datetime]:
    """The dates that `text` can be, by the order of their parts: `ymd`, `dmy` or `mdy`.

    Raises if the time has a zone that is not known.
    """
    if not (found := _DATE.fullmatch(_YEAR_LAST.sub(r"\1 \3 \2", _tidied(text)))):
        return {}
    readings: dict[str, date | datetime] = {}
    for order, parts in _orders(found).items():
        named = dict(zip(order, parts, strict=True))
        with suppress(ValueError):
            day = date(_year(named["y"]), _month(named["m"]), int(named["d"]))
            readings[order] = datetime.combine(day, _time(found)) if found["hour"] else day
    return readings


def number_readings(text: str) -> dict[str, Decimal]:
    """The numbers that `text` can be, by their decimal mark: `.` or `,`."""
    if not (amount := _AMOUNT.fullmatch(_tidied(text))):
        return {}
    sign, readings = "-" if amount[1] in ("-", "\u2212") else "", {}
    for point, pattern in _NUMBERS.items():
        if found := pattern.fullmatch(amount[2]):
            whole, _, fraction, exponent = found.groups("")
            digits = re.sub(r"\D", "", whole) or "0"
            readings[point] = Decimal(f"{sign}{digits}.{fraction[1:]}{exponent}")
    return readings


def quantity(text: str) -> Quantity | None:
    """The number or the date that `text` is by itself, if any. Raises if it could be either of two.

    `1.234` has a decimal point, as in JSON, and `02.03.2026` has its day first.
    """
    if numbers := number_readings(text):
        if len(set(numbers.values())) > 1 and "," in text:
            raise ambiguous_number(text)
        return next(iter(numbers.values()))
    if len(set((dates := date_readings(text)).values())) > 1:
        raise ambiguous_date(text)
    return next(iter(dates.values()), None)


def ambiguous_number(text: str) -> InputError:
    mark = "comma" if "," in text else "point"
    return InputError(
        f"{quoted(text)} may have a decimal {mark} or a thousands separator. Write it as 1234.5"
    )


def ambiguous_date(text: str) -> InputError:
    return InputError(f"{quoted(text)} may have its day or its month first. Write it as YYYY-MM-DD")


def _tidied(text: str) -> str:
    return " ".join(text.translate(_FULL_WIDTH).lower().split())


def _orders(found: re.Match[str]) -> dict[str, list[str]]:
    """The day's three parts, under each order that such a date is written in."""
    day, mark = found["day"], found["mark"]
    if day.isdigit():
        return {"ymd": [day[:4], day[4:6], day[6:]]}
    parts = re.findall(r"\d+|[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th)", "", day))
    if len(parts[0]) == 4 and parts[0].isdigit():
        orders = ["ymd"]
    elif not mark:
        orders = ["dmy" if parts[0].isdigit() else "mdy"]
    elif len(parts[2]) < 4 and mark != "/" and not found["hour"]:
        orders = []  # such as the version 10.11.12, or the sort code 20-10-11
    elif mark == ".":
        orders = ["dmy"]
    else:
        orders = ["dmy", "mdy", "ymd"]
    return {order: parts for order in orders if len(parts) == 3}


def _year(digits: str) -> int:
    """Two digits stand for a year from 1969 to 2068, as in POSIX."""
    if len(digits) not in (2, 4):
        raise ValueError(digits)
    return int(digits) if len(digits) == 4 else 1969 + (int(digits) - 69) % 100


def _month(name: str) -> int:
    if name.isdigit():
        return int(name)
    return [month.startswith(name) for month in _MONTHS.split()].index(True) + 1


def _time(found: re.Match[str]) -> time:
    hour, zone, offset = int(found["hour"]), found["zone"], found["offset"]
    if found["half"] and hour <= 12:
        hour = hour % 12 + 12 * found["half"].startswith("p")
    if zone and zone not in _ZONE_HOURS:
        if not (found["minute"] and zone.endswith("t")):
            raise ValueError(zone)  # a word, as in `2026-03-02 09:30 call`
        raise InputError(f"the zone {quoted(zone.upper())} is unclear. Write one such as -06:00")
    ahead = timedelta(hours=_ZONE_HOURS.get(zone, 0))
    if offset:
        hours, minutes = divmod(int(offset[1:].replace(":", "")), 100 if len(offset) > 3 else 1)
        ahead = timedelta(hours=hours, minutes=minutes) * (-1 if offset[0] == "-" else 1)
    second, _, fraction = (found["second"] or "0").replace(",", ".").partition(".")
    clock = hour, int(found["minute"] or 0), int(second), int(fraction[:6].ljust(6, "0"))
    return time(*clock, timezone(ahead) if zone or offset else None)
