<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0"><channel><title>Status</title>
<item><guid>inc-7</guid><title>Slow uploads in Malmö &amp; Oslo</title><pubDate>Mon, 10 Jun 2024 08:15:00 -0400</pubDate></item>
</channel></rss>
