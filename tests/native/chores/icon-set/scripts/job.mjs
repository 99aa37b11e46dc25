#!/usr/bin/env node
// Render the logo at every size the site needs.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { parseArgs } from 'node:util';
import sharp from 'sharp';

const { values } = parseArgs({
  options: { sizes: { type: 'string', default: '32' }, out: { type: 'string', default: 'dist' } },
});
const svg = await readFile(new URL('../assets/logo.svg', import.meta.url));
await mkdir(values.out, { recursive: true });

const icons = [];
for (const size of values.sizes.split(',').map(Number)) {
  for (const format of ['png', 'webp']) {
    const src = `icon-${size}.${format}`;
    const file = path.join(values.out, src);
    await sharp(svg, { density: 288 }).resize(size, size).toFormat(format).toFile(file);
    const meta = await sharp(file).metadata();
    console.log(`${file}: ${meta.format} ${meta.width}x${meta.height}, ${meta.channels} channels`);
    icons.push({ src, sizes: `${size}x${size}`, type: `image/${format}` });
  }
}
await writeFile(path.join(values.out, 'manifest.json'), JSON.stringify({ icons }, null, 2));
console.log(`${icons.length} icons in manifest.json`);
