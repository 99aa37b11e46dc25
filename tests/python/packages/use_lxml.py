# /// script
# dependencies = ["lxml==6.2.1"]
# ///
from lxml import etree, html

root = etree.fromstring('<stock><item count="12">bolt</item><item count="3">hinge</item></stock>')
etree.SubElement(root, "item", count="30").text = "nut"
etree.ElementTree(root).write("stock.xml", encoding="utf-8", xml_declaration=True)
tree = etree.parse("stock.xml")
print(tree.xpath("//item[@count > 10]/text()"), tree.xpath("sum(//@count)"))
print(etree.tostring(tree, pretty_print=True, encoding="unicode"))
page = html.fromstring('<ul><li><a href="/one">One</a><li><a href="/two">Two</a></ul>')
print([(link.text, link.get("href")) for link in page.iter("a")])
