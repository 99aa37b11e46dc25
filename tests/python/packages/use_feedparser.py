# /// script
# dependencies = ["feedparser==6.0.14"]
# ///
from pathlib import Path

import feedparser

Path("feed.xml").write_text("""<?xml version="1.0"?><rss version="2.0"><channel><title>Releases</title>
<item><title>Version 2</title><pubDate>Fri, 01 Mar 2024 10:00:00 +0100</pubDate>
<description>&lt;p&gt;Now &lt;b&gt;faster&lt;/b&gt;&lt;/p&gt;</description></item>
<item><title>Version 1</title><pubDate>Mon, 01 Jan 2024 08:30:00 GMT</pubDate>
<description>First release</description></item></channel></rss>""")
feed = feedparser.parse("feed.xml")
print(feed.version, feed.feed.title, bool(feed.bozo))
for entry in feed.entries:
    print(entry.title, tuple(entry.published_parsed[:5]), entry.summary)
