// node:assert, from the `assert` package.
import assert from "assert/build/assert.js";
import { isDeepStrictEqual } from "assert/build/internal/util/comparisons.js";
import util from "./util.ts";

// The package needs node:util as it loads, so that cannot import it.
Object.assign(util, { isDeepStrictEqual });

export default assert;
