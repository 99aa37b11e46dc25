import { Marked } from "marked";

const marked = new Marked({
  gfm: true,
  renderer: {
    heading({ tokens, depth, text }) {
      return `<h${depth} id="${text.toLowerCase().replace(/\W+/g, "-")}">${this.parser.parseInline(tokens)}</h${depth}>\n`;
    },
  },
});
const source = "# Release notes\n\n- [x] **CSV** export\n- [ ] ~~Fax~~ [docs](/docs)\n\n| a | b |\n|---|--:|\n| 1 | 2 |\n\n```js\n1 < 2\n```\n";
console.log(marked.parse(source));
console.log(marked.lexer(source).map((token) => token.type).join(" "));
