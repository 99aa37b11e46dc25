const Ajv = require("ajv");

const ajv = new Ajv({ allErrors: true, useDefaults: true, coerceTypes: true });
ajv.addFormat("slug", /^[a-z-]+$/);
const validate = ajv.compile({
  type: "object",
  required: ["name"],
  additionalProperties: false,
  properties: { name: { type: "string", format: "slug" }, replicas: { type: "integer", default: 1 }, ports: { type: "array", items: { $ref: "#/$defs/port" } } },
  $defs: { port: { type: "integer", minimum: 1, maximum: 65535 } },
});
const good = { name: "web-shop", ports: ["80", 443] };
console.log(validate(good), good);
console.log(validate({ name: "Web Shop", ports: [70000], debug: true }), ajv.errorsText(validate.errors, { separator: "\n" }));
