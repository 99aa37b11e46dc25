<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <title>Library news</title>
  <entry><title>Book sale</title><updated>2024-04-02T09:00:00Z</updated>
    <summary type="html"><![CDATA[<p>Maps &amp; novels, <b>half price</b>.</p>]]></summary></entry>
  <entry><title>Longer hours</title><updated>2024-04-11T09:00:00Z</updated>
    <summary type="html"><![CDATA[<p>The café stays open until eight.</p>]]></summary></entry>
</feed>
