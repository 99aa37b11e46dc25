const fse = require("fs-extra");

async function main() {
  await fse.emptyDir("fse-work");
  await fse.outputJson("fse-work/src/config/app.json", { name: "shop", replicas: 2 }, { spaces: 2 });
  await fse.outputFile("fse-work/src/cache.tmp", "scratch");
  await fse.copy("fse-work/src", "fse-work/build", { filter: (file) => !file.endsWith(".tmp") });
  await fse.move("fse-work/build", "fse-work/releases/v1");
  console.log(await fse.readdir("fse-work/releases/v1"), fse.readJsonSync("fse-work/releases/v1/config/app.json"));
  await fse.remove("fse-work");
  console.log(await fse.pathExists("fse-work"));
}
main();
