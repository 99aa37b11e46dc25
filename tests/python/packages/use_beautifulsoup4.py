# /// script
# dependencies = ["beautifulsoup4==4.15.0"]
# ///
from bs4 import BeautifulSoup

html = """<html><head><title>Fruit &amp; veg</title></head><body><ul id="stock">
<li class="fruit"><a href="/apple">Apple</a></li><li class="veg"><a href="/leek">Leek</a></li>
<li class="fruit"><a href="/pear">Pear</a></li></ul></body></html>"""
soup = BeautifulSoup(html, "html.parser")
print(soup.title.string)
for link in soup.select("#stock li.fruit > a"):
    print(link.get_text(), link["href"])
soup.find("li", class_="veg").decompose()
print(soup.ul.prettify())
