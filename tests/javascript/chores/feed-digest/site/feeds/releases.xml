<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0"><channel><title>Releases</title>
<item><guid>rel-41</guid><title>Gateway 4.1</title><pubDate>Mon, 03 Jun 2024 09:00:00 GMT</pubDate></item>
<item><guid>rel-42</guid><title><![CDATA[Gateway 4.2 <beta>]]></title><pubDate>Tue, 11 Jun 2024 22:30:00 GMT</pubDate></item>
</channel></rss>
