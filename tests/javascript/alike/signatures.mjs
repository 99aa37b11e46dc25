// Signatures with each kind of key. The keys and their signatures are from Node, by its first argument.
const { subtle } = crypto;
const data = Buffer.from("signed");

for (const { algorithm, formats, signature } of JSON.parse(process.argv[2])) {
  const load = (format, key, usage) =>
    subtle.importKey(format, format === "jwk" ? key : Buffer.from(key, "base64"), algorithm, false, [usage]);
  for (const [privateFormat, privateKey, publicFormat, publicKey] of formats) {
    const signed = await subtle.sign(algorithm, await load(privateFormat, privateKey, "sign"), data);
    const verifier = await load(publicFormat, publicKey, "verify");
    const checks = [
      [signed, data],
      [Buffer.from(signature, "base64"), data],
      [signed, Buffer.from("other")],
    ];
    console.log(
      algorithm,
      verifier.type,
      await Promise.all(checks.map((check) => subtle.verify(algorithm, verifier, ...check))),
    );
  }
}
