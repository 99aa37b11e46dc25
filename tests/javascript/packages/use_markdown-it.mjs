import MarkdownIt from "markdown-it";

const md = new MarkdownIt({ linkify: true, typographer: true });
md.renderer.rules.link_open = (tokens, index, options, _env, self) => {
  tokens[index].attrSet("rel", "noopener");
  return self.renderToken(tokens, index, options);
};
const source = '## Setup\n\n"Quick" start -- see https://example.com/docs (c)\n\n> 1. *install*\n> 2. `run` <b>now</b>\n';
console.log(md.render(source));
console.log(md.parse(source, {}).filter((token) => token.nesting === 1).map((token) => token.tag).join(" "));
