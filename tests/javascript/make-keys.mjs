// Prints fresh keys for alike/signatures.mjs, each with a signature.
const { subtle } = crypto;
const base64 = (bytes) => Buffer.from(bytes).toString("base64");
const algorithms = [
  { name: "RSASSA-PKCS1-v1_5", hash: "SHA-256" },
  ...["P-256", "P-384", "P-521"].map((namedCurve) => ({ name: "ECDSA", hash: "SHA-256", namedCurve })),
];

const keys = [];
for (const algorithm of algorithms) {
  const size = { modulusLength: 2048, publicExponent: Uint8Array.of(1, 0, 1) };
  const { privateKey, publicKey } = await subtle.generateKey({ ...algorithm, ...size }, true, ["sign", "verify"]);
  const formats = [
    ["jwk", await subtle.exportKey("jwk", privateKey), "jwk", await subtle.exportKey("jwk", publicKey)],
    [
      "pkcs8",
      base64(await subtle.exportKey("pkcs8", privateKey)),
      "spki",
      base64(await subtle.exportKey("spki", publicKey)),
    ],
  ];
  keys.push({ algorithm, formats, signature: base64(await subtle.sign(algorithm, privateKey, Buffer.from("signed"))) });
}
console.log(JSON.stringify(keys));
