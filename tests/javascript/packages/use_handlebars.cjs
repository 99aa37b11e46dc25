const Handlebars = require("handlebars");

Handlebars.registerHelper("money", (cents) => (cents / 100).toFixed(2));
Handlebars.registerPartial("line", "{{@index}}. {{name}}: {{money cents}}{{#if gift}} (gift){{/if}}\n");
const render = Handlebars.compile(`Order for {{team}} {{{badge}}}
{{#each lines}}
  {{> line}}
{{else}}
  nothing ordered
{{/each}}`);
console.log(render({ team: "R&D", badge: "<b>new</b>", lines: [{ name: "Lamp", cents: 3490 }, { name: "Mug <XL>", cents: 800, gift: true }] }));
console.log(render({ team: "Support", lines: [] }));
