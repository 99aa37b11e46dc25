const { createLogger, format, transports } = require("winston");

const redact = format((info) => (info.card ? { ...info, card: "****" } : info));
const logger = createLogger({
  level: "info",
  defaultMeta: { service: "shop" },
  format: format.combine(format.errors(), format.splat(), redact(), format.json()),
  transports: [new transports.Console(), new transports.File({ filename: "errors.log", level: "error" })],
});
logger.debug("not shown");
logger.info("imported %d orders from %s", 12, "Lyon");
logger.child({ order: "A-7" }).warn("payment retried", { card: "1234" });
logger.error(new Error("printer offline"));
