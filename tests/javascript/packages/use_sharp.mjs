import sharp from "sharp";

const banner = await sharp({ create: { width: 64, height: 32, channels: 3, background: "#ff8800" } }).png().toBuffer();
await sharp(banner).resize({ width: 16 }).extend({ top: 2, bottom: 2, background: "black" }).toFile("thumb.png");
const { format, width, height } = await sharp("thumb.png").metadata();
console.log({ format, width, height });
const pixel = await sharp("thumb.png").extract({ left: 8, top: 6, width: 1, height: 1 }).raw().toBuffer();
console.log([...pixel]);
