# /// script
# dependencies = ["pytz==2026.6"]
# ///
from datetime import datetime, timedelta

import pytz

berlin = pytz.timezone("Europe/Berlin")
start = berlin.localize(datetime(2024, 3, 30, 12))
print(start.isoformat(), berlin.normalize(start + timedelta(days=1)).isoformat())
for name in ("UTC", "America/New_York", "Asia/Kolkata"):
    print(name, start.astimezone(pytz.timezone(name)).strftime("%Y-%m-%d %H:%M %Z%z"))
print(pytz.country_timezones["NZ"])
