'use strict';
// Back up the notes and item pages, with a checksum for each file.
const crypto = require('crypto');
const fs = require('fs');
const path = require('path');
const { pipeline } = require('stream/promises');
const axios = require('axios');
const config = require('./backup.json');

const api = axios.create({
  baseURL: process.env.API_URL,
  timeout: 15000,
  headers: { Authorization: 'Bearer ' + process.env.API_TOKEN },
});
const dir = path.join(__dirname, config.folder);

async function download({ url, name }) {
  const target = path.join(dir, name);
  const res = await api.get(url, { responseType: 'stream' });
  await pipeline(res.data, fs.createWriteStream(target + '.part'));
  fs.renameSync(target + '.part', target);
  console.error('saved %s', name);
  return crypto.createHash('sha256').update(fs.readFileSync(target)).digest('hex') + '  ' + name + '\n';
}

fs.mkdirSync(dir, { recursive: true });
Promise.all(config.files.map(download))
  .then((lines) => {
    fs.writeFileSync(path.join(dir, 'SHA256SUMS'), lines.join(''));
    process.stdout.write(lines.join(''));
    console.log('%d files backed up to %s/', lines.length, config.folder);
  })
  .catch((err) => {
    console.error('backup failed:', err.message);
    process.exit(1);
  });
