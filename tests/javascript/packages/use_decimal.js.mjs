import Decimal from "decimal.js";

Decimal.set({ precision: 30, rounding: Decimal.ROUND_HALF_EVEN });
const net = Decimal.sum(...[["19.99", 3], ["0.10", 7], ["249.50", 1]].map(([price, count]) => new Decimal(price).times(count)));
console.log(net.toFixed(2), net.times("0.19").toDecimalPlaces(2).toString());
const rate = new Decimal("0.045").div(12);
const payment = rate.times(250000).div(Decimal.sub(1, rate.plus(1).pow(-360)));
console.log("monthly payment", payment.toFixed(2));
console.log(new Decimal(2).sqrt().toString(), new Decimal("0.1").plus("0.2").equals("0.3"));
