# /// script
# dependencies = ["xmltodict==1.1.1"]
# ///
import json

import xmltodict

xml = '<stock site="north"><item id="1">bolt</item><item id="2">nut &amp; washer</item></stock>'
data = xmltodict.parse(xml)
print(json.dumps(data))
data["stock"]["item"].append({"@id": "3", "#text": "hinge"})
print(xmltodict.unparse(data, pretty=True))
