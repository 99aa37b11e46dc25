// node:util/types, which asks the engine what an object really is.

type Test = (value: any) => boolean;

const TYPED_ARRAYS = "BigInt64 BigUint64 Float16 Float32 Float64 Int8 Int16 Int32 Uint8 Uint8Clamped Uint16 Uint32";
const SAME_NAME = "ArrayBuffer DataView Date Map Promise RegExp Set SharedArrayBuffer WeakMap WeakSet";
const BOXES = ["BigInt", "Boolean", "Number", "String", "Symbol"];

function ofClass(...names: string[]): Test {
  return (value) => names.includes(engine.className(value) ?? "");
}

const types: Record<string, Test> = {
  isAnyArrayBuffer: ofClass("ArrayBuffer", "SharedArrayBuffer"),
  isArgumentsObject: ofClass("Arguments"),
  isArrayBufferView: ArrayBuffer.isView,
  isAsyncFunction: ofClass("AsyncFunction", "AsyncGeneratorFunction"),
  isBoxedPrimitive: ofClass(...BOXES),
  isCryptoKey: (value) => value instanceof CryptoKey,
  isExternal: () => false,
  isGeneratorFunction: ofClass("GeneratorFunction", "AsyncGeneratorFunction"),
  isGeneratorObject: ofClass("Generator", "AsyncGenerator"),
  isKeyObject: (value) => value?.[Symbol.toStringTag] === "KeyObject",
  isMapIterator: ofClass("Map Iterator"),
  isModuleNamespaceObject: (value) => value?.[Symbol.toStringTag] === "Module" && Object.getPrototypeOf(value) === null,
  isNativeError: ofClass("Error"),
  isProxy: engine.isProxy,
  isSetIterator: ofClass("Set Iterator"),
  isTypedArray: (value) => ArrayBuffer.isView(value) && engine.className(value) !== "DataView",
};
for (const name of SAME_NAME.split(" ")) types[`is${name}`] = ofClass(name);
for (const name of TYPED_ARRAYS.split(" ")) types[`is${name}Array`] = ofClass(`${name}Array`);
for (const name of BOXES) types[`is${name}Object`] = ofClass(name);

export default types;
