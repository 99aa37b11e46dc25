import { z } from "zod";

const Order = z.object({
  id: z.string().regex(/^A-\d+$/),
  contact: z.email(),
  status: z.enum(["open", "paid"]).default("open"),
  lines: z.array(z.object({ sku: z.string().transform((s) => s.toUpperCase()), quantity: z.coerce.number().int().positive() })).min(1),
});

console.log(JSON.stringify(Order.parse({ id: "A-7", contact: "shop@example.com", lines: [{ sku: "lamp", quantity: "3" }] })));
const bad = Order.safeParse({ id: "7", contact: "nobody", status: "lost", lines: [{ sku: "desk", quantity: -1 }] });
for (const issue of bad.error.issues) console.log(`${issue.path.join(".")}: ${issue.message}`);
