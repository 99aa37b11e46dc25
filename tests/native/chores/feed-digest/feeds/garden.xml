<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <title>Garden club</title>
  <entry><title>Seed swap</title><updated>2024-04-06T10:00:00Z</updated>
    <summary type="html">&lt;p&gt;Bring &lt;i&gt;labelled&lt;/i&gt; envelopes.</summary></entry>
</feed>
