import { Chalk } from "chalk";

const chalk = new Chalk({ level: 3 });
const styles = { pass: chalk.green.bold, skip: chalk.hex("#ff8800"), fail: chalk.white.bgRed };
for (const [name, state] of [["build", "pass"], ["lint", "skip"], ["deploy", "fail"]]) {
  console.log(JSON.stringify(`${styles[state](state.toUpperCase())} ${chalk.dim(name)}`));
}
console.log(JSON.stringify(chalk.red(`outer ${chalk.underline.blue("inner")} outer\nnext line`)));
console.log(JSON.stringify(new Chalk({ level: 1 }).rgb(20, 200, 40)("downgraded")));
console.log(new Chalk({ level: 0 }).red.bold("plain"));
