const bcrypt = require("bcrypt");

async function main() {
  const hash = await bcrypt.hash("sample phrase", await bcrypt.genSalt(4));
  console.log(hash.slice(0, 7), hash.length, bcrypt.getRounds(hash));
  console.log(await bcrypt.compare("sample phrase", hash), bcrypt.compareSync("other phrase", hash));
  console.log(bcrypt.hashSync("sample phrase", "$2b$04$abcdefghijklmnopqrstuu"));
}
main();
