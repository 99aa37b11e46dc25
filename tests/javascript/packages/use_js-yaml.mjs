import { dump, load, loadAll } from "js-yaml";

const config = load("limits: &limits {cpu: 2, memory: 512Mi}\nweb:\n  limits: *limits\n  ports: [80, 443]\n  motd: |\n    hello\n    world\n");
config.web.ports.push(8443);
console.log(dump(config.web, { sortKeys: true }));
console.log(loadAll("kind: Service\n---\nkind: Job\n").map((doc) => doc.kind));
try {
  load("a: 1\na: 2\n");
} catch (error) {
  console.log(error.name, error.reason);
}
