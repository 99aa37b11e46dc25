// The standard streams, which are never terminals.
import { Readable, Writable } from "node:stream";
import { queueCompletion } from "../core/loop.ts";
import process from "./process.ts";

const PIECE = 64 << 10;

function outputStream(fd: number): Writable {
  const stream = new Writable({
    write(chunk, _encoding, done) {
      engine.print(fd, chunk);
      done();
    },
    // As in Node, it cannot be closed.
    destroy(error, done) {
      done(error);
      (this as any)._undestroy();
    },
  });
  const writeInTurn = stream.write;
  const write = (chunk: unknown, ...rest: unknown[]): boolean => {
    const isPlain = typeof chunk === "string" && rest.length === 0 && !stream.writableCorked && !stream.writableEnded;
    if (!isPlain) return Reflect.apply(writeInTurn, stream, [chunk, ...rest]);
    engine.print(fd, engine.encodeUtf8(chunk));
    return true;
  };
  return Object.assign(stream, { fd, write, _isStdio: true });
}

const stdin = new Readable({
  highWaterMark: PIECE,
  read() {
    queueCompletion(() => {
      const bytes = engine.readStdin(PIECE);
      this.push(bytes.length > 0 ? bytes : null);
    });
  },
});

Object.assign(process, {
  stdin: Object.assign(stdin, { fd: 0, ref: () => stdin, unref: () => stdin }),
  stdout: outputStream(1),
  stderr: outputStream(2),
});
