const fs = require("node:fs");
const dotenv = require("dotenv");

fs.writeFileSync("shop.env", '# defaults\nSHOP_CITY=Lyon # inline comment\nexport SHOP_MODE=test\nSHOP_BANNER="two\\nlines"\n');
process.env.SHOP_MODE = "live";
const { parsed } = dotenv.config({ path: "shop.env", quiet: true });
console.log(parsed);
console.log(process.env.SHOP_CITY, process.env.SHOP_MODE);
console.log(dotenv.parse(Buffer.from("A='x # y'\nEMPTY=\n")));
console.log(dotenv.config({ path: "absent.env", quiet: true }).error.code);
