import YAML from "yaml";

const doc = YAML.parseDocument("# deployment\nweb:\n  image: shop:1.4 # bumped by CI\n  ports: [80]\n");
doc.setIn(["web", "image"], "shop:1.5");
doc.addIn(["web", "ports"], 443);
doc.set("worker", doc.createNode({ replicas: 2, command: "migrate\nserve\n" }));
console.log(doc.toString());
console.log(YAML.parse("base: &b {cpu: 1}\njob: {<<: *b, memory: 256}", { merge: true }));
console.log(YAML.parseDocument("a: 1\na: 2").errors.map((error) => error.code));
