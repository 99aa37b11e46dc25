import email.utils
import hashlib
import os
import time
from datetime import UTC, date, datetime

for seconds in (0, 1711846799, 1711846800, 1729989000, 1729992600.25, 4102444800):
    moment = datetime.fromtimestamp(seconds)
    local = time.localtime(seconds)
    print(repr(moment), moment.timestamp(), repr(moment.astimezone()), moment.astimezone(UTC))
    print(local, local.tm_zone, local.tm_gmtoff, time.mktime(local), time.ctime(seconds))
    print(time.strftime("%s", local))
    print(date.fromtimestamp(seconds), email.utils.formatdate(seconds, localtime=True))
    for form in ("%c|%x|%X|%z|%Z", "%-d %e %l %k %P %^a %^B %_m %-j %010Y %-I %#Z %Ey %q 100%%"):
        print(time.strftime(form, local), moment.strftime(form))
print(time.tzname, time.timezone, time.altzone, time.daylight)
print(datetime(2024, 3, 31, 2, 30).timestamp(), time.mktime((2024, 14, 35, 0, 0, 0, 0, 0, -1)))
print(
    abs(datetime.now().astimezone() - datetime.now(UTC)).seconds, type(datetime.today()), type(date.today())
)

os.environ["TZ"] = "Asia/Kolkata"
time.tzset()
print(datetime.fromtimestamp(0), time.process_time() >= 0)
print(hashlib.pbkdf2_hmac("sha256", b"p" * 100, b"salt", 3, 70).hex())
