// node:stream. It is the `readable-stream` package, which leaves out the bridges to web streams.
import Stream from "readable-stream/lib/stream.js";

type Readable = import("node:stream").Readable;
type Writable = import("node:stream").Writable;

function readableFromWeb(stream: ReadableStream, options?: object): Readable {
  const reader = stream.getReader();
  return new Stream.Readable({
    ...options,
    read(this: Readable): void {
      reader.read().then(
        ({ done, value }) => this.push(done ? null : value),
        (error) => this.destroy(error),
      );
    },
    destroy(error: Error | null, done: (error: Error | null) => void): void {
      reader.cancel(error).then(
        () => done(error),
        () => done(error),
      );
    },
  });
}

function readableToWeb(stream: Readable): ReadableStream {
  const chunks = stream[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(Buffer.isBuffer(value) && !stream.readableObjectMode ? new Uint8Array(value) : value);
    },
    cancel: () => void stream.destroy(),
  });
}

function writableFromWeb(stream: WritableStream, options?: object): Writable {
  const writer = stream.getWriter();
  type Done = (error?: unknown) => void;
  return new Stream.Writable({
    ...options,
    write: (chunk: unknown, _: string, done: Done) => writer.write(chunk).then(() => done(), done),
    final: (done: Done) => writer.close().then(() => done(), done),
    destroy: (error: unknown, done: Done) => (error ? writer.abort(error).finally(() => done(error)) : done()),
  });
}

function writableToWeb(stream: Writable): WritableStream {
  const finished = Stream.promises.finished(stream, { readable: false });
  return new WritableStream({
    start: (controller) => void finished.catch((error: unknown) => controller.error(error)),
    write: (chunk) =>
      new Promise((resolve, reject) => void stream.write(chunk, (error) => (error ? reject(error) : resolve()))),
    close() {
      stream.end();
      return finished;
    },
    abort: (reason) => void stream.destroy(reason),
  });
}

Object.assign(Stream.Readable, { fromWeb: readableFromWeb, toWeb: readableToWeb });
Object.assign(Stream.Writable, { fromWeb: writableFromWeb, toWeb: writableToWeb });
Object.assign(Stream.Duplex, {
  fromWeb: (pair: TransformStream, options?: object) =>
    Stream.Duplex.from({
      readable: readableFromWeb(pair.readable, options),
      writable: writableFromWeb(pair.writable, options),
    }),
  toWeb: (stream: Readable & Writable) => ({ readable: readableToWeb(stream), writable: writableToWeb(stream) }),
});

async function buffer(stream: AsyncIterable<any>): Promise<Buffer> {
  const pieces = [];
  for await (const piece of stream) pieces.push(typeof piece === "string" ? Buffer.from(piece) : piece);
  return Buffer.concat(pieces);
}

const text = async (stream: AsyncIterable<any>): Promise<string> => new TextDecoder().decode(await buffer(stream));

export const consumers = {
  buffer,
  text,
  json: async (stream: AsyncIterable<any>): Promise<unknown> => JSON.parse(await text(stream)),
  arrayBuffer: async (stream: AsyncIterable<any>): Promise<ArrayBufferLike> => (await buffer(stream)).buffer,
  blob: async (stream: AsyncIterable<any>): Promise<Blob> =>
    new Blob([(await buffer(stream)) as Uint8Array<ArrayBuffer>]),
};

export default Stream;
