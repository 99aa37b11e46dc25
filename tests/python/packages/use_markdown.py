# /// script
# dependencies = ["Markdown==3.11.5"]
# ///
import markdown

text = """# Notes

Some *emphasis*, a [link](/docs) and a footnote.[^1]

| item | count |
|------|------:|
| bolt | 12    |

[^1]: The `footnote` text.
"""
print(markdown.markdown(text, extensions=["tables", "footnotes", "toc"]))
