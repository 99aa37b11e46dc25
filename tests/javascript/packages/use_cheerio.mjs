import * as cheerio from "cheerio";

const $ = cheerio.load(`<h1>Stock &amp; prices</h1><table>
  <tr><th>Item<th>Price
  <tr data-sku="L1"><td><a href="/lamp">Lamp</a><td>34.90
  <tr data-sku="D2" class="gone"><td><a href="/desk">Desk</a><td>210.00</table>`);
const rows = $("tr[data-sku]").map((_, tr) => ({ sku: $(tr).data("sku"), price: Number($(tr).children().last().text()) })).get();
console.log($("h1").text(), rows);
$("tr.gone").remove();
$("a[href^='/']").attr("rel", "nofollow").addClass("internal");
console.log($("tbody > tr:nth-child(2)").html().trim());
