# /// script
# dependencies = ["humanize==4.17.0"]
# ///
from datetime import datetime, timedelta

import humanize

print(humanize.intcomma(1234567), humanize.intword(1_200_000_000), humanize.ordinal(23))
print(humanize.naturalsize(3_000_000), humanize.naturalsize(3_000_000, binary=True))
print(humanize.naturaltime(datetime(2024, 1, 1, 9), when=datetime(2024, 1, 1, 12)))
print(humanize.precisedelta(timedelta(days=2, seconds=3725)))
print(humanize.fractional(1.5), humanize.apnumber(4))
