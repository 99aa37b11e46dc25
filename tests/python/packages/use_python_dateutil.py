# /// script
# dependencies = ["python-dateutil==4.0.0"]
# ///
from dateutil import parser, rrule, tz
from dateutil.relativedelta import relativedelta

start = parser.parse("January 31, 2024 2:30 PM UTC")
print(start.isoformat())
print((start + relativedelta(months=1)).isoformat())
print(start.astimezone(tz.gettz("Asia/Tokyo")).isoformat())
for day in rrule.rrule(rrule.MONTHLY, count=3, byweekday=rrule.FR(-1), dtstart=start):
    print(day.date())
