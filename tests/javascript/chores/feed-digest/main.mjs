// Collect unseen items from the RSS feeds and post a digest to the team's webhook.
import { readFileSync, writeFileSync } from "node:fs";
import axios from "axios";
import { XMLParser } from "fast-xml-parser";
import pLimit from "p-limit";

const [baseURL, ...feeds] = process.argv.slice(2);
const http = axios.create({ baseURL, timeout: 10_000 });
const parser = new XMLParser({ isArray: (name) => name === "item" });
const seen = new Set(JSON.parse(readFileSync("seen.json", "utf8")));
const limit = pLimit(2);

async function readFeed(name) {
  try {
    const { data } = await http.get(`/feeds/${name}.xml`, { responseType: "text" });
    const { title, item = [] } = parser.parse(data).rss.channel;
    return { name, items: item.map((entry) => ({ ...entry, source: title, date: new Date(entry.pubDate) })) };
  } catch (error) {
    if (!axios.isAxiosError(error)) throw error;
    return { name, items: [], failure: error.response?.status ?? error.code };
  }
}

const results = await Promise.all(feeds.map((name) => limit(readFeed, name)));
for (const { name, items, failure } of results) {
  console.log(failure ? `${name}: failed (${failure})` : `${name}: ${items.length} item(s)`);
}

const fresh = results.flatMap((r) => r.items).filter((item) => !seen.has(item.guid)).sort((a, b) => b.date - a.date);
const stamp = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
const text = fresh.map((item) => `• ${stamp.format(item.date)} [${item.source}] ${item.title}`).join("\n");
const reply = await http.post("/hooks/digest", { channel: "#platform", text });
console.log(`posted to ${reply.data.channel}:\n${reply.data.text}`);
writeFileSync("seen.json", JSON.stringify([...seen, ...fresh.map((item) => item.guid)]) + "\n");
