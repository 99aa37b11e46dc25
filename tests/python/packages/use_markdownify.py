# /// script
# dependencies = ["markdownify==1.2.4"]
# ///
from markdownify import markdownify

html = """<h1>Notes</h1><p>Some <b>bold</b> text and a <a href="/docs">link</a>.</p>
<ul><li>first</li><li>second with <code>code</code></li></ul>
<blockquote>A quotation</blockquote>
<table><tr><th>item</th><th>count</th></tr><tr><td>bolt</td><td>12</td></tr></table>"""
print(markdownify(html, heading_style="ATX", bullets="-"))
print(markdownify('<p>Only <a href="/docs">the text</a></p>', strip=["a"]))
