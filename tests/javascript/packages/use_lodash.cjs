const _ = require("lodash");

const sales = [
  { city: "Lyon", product: "desk lamp", total: 70 },
  { city: "Porto", product: "cable set", total: 29 },
  { city: "Lyon", product: "cable set", total: 14 },
];
console.log(_(sales).groupBy("city").mapValues((rows) => _.sumBy(rows, "total")).value());
console.log(_.uniq(_.orderBy(sales, "total").map((row) => _.startCase(row.product))));
const defaults = { retry: { count: 3, codes: [502] } };
const merged = _.merge(_.cloneDeep(defaults), _.set({}, "retry.codes[1]", 503));
console.log(merged, _.isEqual(merged, defaults));
console.log(_.template("<%- name %> has <%= n %> batches")({ name: "R&D", n: _.chunk(_.range(10), 4).length }));
