const escape = (text) => text.replace(/[&<>"]/g, (c) => `&#${c.charCodeAt(0)};`);

export default ({ title, tags = [] }, content) => `<!doctype html>
<meta charset="utf-8">
<title>${escape(title)}</title>
<article>
${content}</article>
<footer>${tags.map(escape).join(" · ")}</footer>
`;
