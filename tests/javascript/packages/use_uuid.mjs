import { NIL, parse, stringify, v3, v4, v5, v7, validate, version } from "uuid";

const shop = v5("shop.example.com", v5.DNS);
console.log(shop, v5("order/1042", shop), v3("https://example.com/", v3.URL));
console.log(parse(shop).length, stringify(parse(shop)) === shop);
const ids = Array.from({ length: 20 }, () => v4());
console.log(new Set(ids).size, ids.every(validate), version(ids[0]));
console.log(v7({ msecs: Date.UTC(2024, 0, 1) }).slice(0, 15));
console.log(validate(NIL), validate("not-a-uuid"));
