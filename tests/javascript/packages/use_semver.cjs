const semver = require("semver");

const published = ["1.2.3", "1.10.0", "2.0.0-rc.1", "1.9.7", "2.0.0", "0.9.0"];
console.log(semver.sort([...published]).join(" < "));
for (const range of ["^1.2.0", "~1.9", ">=2.0.0-rc.0 <2.0.0", "3.x"]) {
  console.log(range, "=>", semver.validRange(range), "=>", semver.maxSatisfying(published, range));
}
console.log(semver.inc("1.10.0", "preminor", "beta"), semver.diff("1.9.7", "2.0.0"));
console.log(semver.coerce("release v3.4").version, semver.intersects("^1.5", "<1.6"));
