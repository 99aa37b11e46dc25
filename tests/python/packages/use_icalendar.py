# /// script
# dependencies = ["icalendar==7.3.3"]
# ///
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from icalendar import Calendar, Event

calendar = Calendar(prodid="-//Demo//Planner//EN", version="2.0")
event = Event(uid="event-1", summary="Planning, weekly")
event.add("dtstart", datetime(2024, 3, 4, 9, 30, tzinfo=ZoneInfo("Europe/Berlin")))
event.add("rrule", {"freq": "weekly", "count": 4})
calendar.add_component(event)
Path("plan.ics").write_bytes(calendar.to_ical())
print(Path("plan.ics").read_text())
for item in Calendar.from_ical(Path("plan.ics").read_bytes()).walk("VEVENT"):
    print(str(item["summary"]), item.decoded("dtstart").isoformat(), int(item["rrule"]["count"][0]))
