import { z } from "zod";

export const Service = z.object({
  name: z.string().regex(/^[a-z][a-z0-9-]*$/, "must be kebab-case"),
  image: z.string(),
  tier: z.enum(["critical", "standard"]).default("standard"),
  replicas: z.number().int().min(1).default(1),
  runbook: z.url().optional(),
});

export type ServiceConfig = z.infer<typeof Service>;
