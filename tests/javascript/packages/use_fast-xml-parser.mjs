import { XMLBuilder, XMLParser, XMLValidator } from "fast-xml-parser";

const xml = `<?xml version="1.0"?><suite name="checkout">
  <case name="pays" time="0.4"/><case name="refunds" time="1.25"><failure><![CDATA[1 < 2]]> &amp; more</failure></case>
</suite>`;
const { suite } = new XMLParser({ ignoreAttributes: false, parseAttributeValue: true }).parse(xml);
console.log(JSON.stringify(suite));
const failed = suite.case.filter((test) => test.failure);
console.log(new XMLBuilder({ ignoreAttributes: false, format: true }).build({ failed: { case: failed } }));
const { err } = XMLValidator.validate("<a><b></a>");
console.log(err.code, err.line);
