// What a native script has of the SDK: the two endings. The rest are calls out of WebAssembly.
"use strict";

exports.CloserLook = class CloserLook extends Error {};
exports.Incomplete = class Incomplete extends Error {};
