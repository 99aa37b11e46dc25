"""Gives `time` and `datetime` the host's time zone. WASI's C library knows only UTC."""

import contextlib
import datetime
import functools
import gc
import importlib.resources
import io
import math
import os
import struct
import sys
import time
import zoneinfo
from typing import Any

from ._host import interface

_UTC_NAMES = {"", "UTC", "Etc/UTC"}
_HOUR = datetime.timedelta(hours=1)
_real_time = dict(vars(time))
_real_date = dict(vars(datetime.date))
_real_datetime = dict(vars(datetime.datetime))


class _Run:
    # The host cannot be called while the snapshot is being made.
    has_started: bool = False
    # `None` until it is first needed.
    name: str | None = None


def _keep_time_zones() -> None:
    data = importlib.resources.files("tzdata")
    names = (data / "zones").read_text().split()
    zones = {name: (data / "zoneinfo" / name).read_bytes() for name in names}

    def load(key: str) -> io.BytesIO:
        if key not in zones:
            raise zoneinfo.ZoneInfoNotFoundError(f"No time zone found with key {key}")
        return io.BytesIO(zones[key])

    module: Any = zoneinfo
    module.reset_tzpath([])
    module._common.load_tzdata = load
    module.available_timezones = lambda: set(zones)


@functools.cache
def _named(name: str) -> zoneinfo.ZoneInfo | None:
    """As in the C library, a name that is no zone and no POSIX rule is UTC."""
    if name in _UTC_NAMES:
        return None
    with contextlib.suppress(zoneinfo.ZoneInfoNotFoundError, ValueError):
        return zoneinfo.ZoneInfo(name)
    # A TZif file that has no transitions, and the rule as its footer.
    block = struct.pack(">5s15x6l", b"TZif2", 0, 0, 0, 0, 1, 4) + struct.pack(">lBB4s", 0, 0, 0, b"UTC")
    with contextlib.suppress(ValueError):
        return zoneinfo.ZoneInfo.from_file(io.BytesIO(block * 2 + f"\n{name}\n".encode()))
    return None


def _local() -> zoneinfo.ZoneInfo | None:
    """`None` for UTC, where the built-in functions are right."""
    if _Run.name is None and _Run.has_started:
        _Run.name = interface("variables").time_zone()
    return _named(_Run.name or "")


def _tzset() -> None:
    _Run.name = os.environ.get("TZ")


def _localtime(seconds: float | None = None, /) -> time.struct_time:
    zone = _local()
    if zone is None:
        in_utc: time.struct_time = _real_time["localtime"](seconds)
        return in_utc
    moment = datetime.datetime.fromtimestamp(math.floor(time.time() if seconds is None else seconds), zone)
    offset = int((moment.utcoffset() or datetime.timedelta()).total_seconds())
    return time.struct_time((*moment.timetuple(), moment.tzname(), offset))


def _mktime(fields: Any, /) -> float:
    as_utc: float = _real_time["mktime"](fields)
    zone = _local()
    if zone is None:
        return as_utc
    moment = datetime.datetime.fromtimestamp(as_utc, datetime.UTC).replace(tzinfo=zone)
    is_summer = fields[8]
    for reading in (moment, moment.replace(fold=1)):
        if is_summer < 0 or bool(reading.dst()) == bool(is_summer):
            return reading.timestamp()
    # The caller insists on the other season's offset, if the zone has one.
    if not is_summer:
        return moment.timestamp() + (moment.dst() or _HOUR).total_seconds()
    return moment.timestamp() - _HOUR.total_seconds()


def _zone_constant(name: str) -> Any:
    """These are looked up when they are asked for, so that a start costs nothing."""
    if name not in ("timezone", "altzone", "daylight", "tzname"):
        raise AttributeError(f"module 'time' has no attribute {name!r}")
    if _local() is None:
        return _real_time[name]
    year = time.gmtime().tm_year
    seasons = [_localtime(_real_time["mktime"]((year, month, 1, 0, 0, 0, 0, 0, 0))) for month in (1, 7)]
    winter, summer = sorted(seasons, key=lambda season: season.tm_gmtoff)
    return {
        "timezone": -winter.tm_gmtoff,
        "altzone": -summer.tm_gmtoff,
        "daylight": int(winter.tm_gmtoff != summer.tm_gmtoff),
        "tzname": (winter.tm_zone, summer.tm_zone),
    }[name]


def _now(cls: Any, tz: Any = None) -> Any:
    if tz is None and (zone := _local()):
        return _real_datetime["now"](cls, zone).replace(tzinfo=None)
    return _real_datetime["now"](cls, tz)


def _from_timestamp(cls: Any, timestamp: float, tz: Any = None) -> Any:
    if tz is None and (zone := _local()):
        return _real_datetime["fromtimestamp"](cls, timestamp, zone).replace(tzinfo=None)
    return _real_datetime["fromtimestamp"](cls, timestamp, tz)


def _date_from_timestamp(cls: Any, timestamp: float, /) -> Any:
    if _local() is None or timestamp is None:
        return _real_date["fromtimestamp"](cls, timestamp)
    return cls(*_localtime(timestamp)[:3])


def _today(cls: Any) -> Any:
    return cls.fromtimestamp(time.time())


def _placed(moment: Any) -> Any:
    if moment.tzinfo is None and (zone := _local()):
        return _real_datetime["replace"](moment, tzinfo=zone)
    return moment


def _timestamp(self: Any) -> Any:
    return _real_datetime["timestamp"](_placed(self))


def _astimezone(self: Any, tz: Any = None) -> Any:
    convert = _real_datetime["astimezone"]
    moment = _placed(self)
    if tz is None and (zone := _local()):
        # By way of UTC, since a time that the clocks skip must move.
        local = convert(convert(moment, datetime.UTC), zone)
        tz = datetime.timezone(local.utcoffset(), local.tzname())
    return convert(moment, tz)


def install() -> None:
    """Call this before the standard library is imported, since it keeps some of these."""
    _keep_time_zones()
    functions: dict[str, Any] = {
        "localtime": _localtime,
        "mktime": _mktime,
        "tzset": _tzset,
        "ctime": lambda seconds=None, /: time.asctime(_localtime(seconds)),
        "asctime": lambda *fields: _real_time["asctime"](*fields or [_localtime()]),
    }
    for name, function in functions.items():
        # Like the built-in that it replaces, this is not bound when a class keeps it.
        setattr(time, name, staticmethod(function))
    for name in ("timezone", "altzone", "daylight", "tzname"):
        delattr(time, name)
    vars(time)["__getattr__"] = _zone_constant
    # A subclass would show in every `repr` and type test, so the types' own tables are changed.
    date_table, datetime_table = gc.get_referents(vars(datetime.date), vars(datetime.datetime))
    date_table.update(today=classmethod(_today), fromtimestamp=classmethod(_date_from_timestamp))
    datetime_table.update(now=classmethod(_now), fromtimestamp=classmethod(_from_timestamp))
    datetime_table.update(timestamp=_timestamp, astimezone=_astimezone)
    vars(sys)["_clear_internal_caches"]()


def start() -> None:
    _Run.has_started = True
