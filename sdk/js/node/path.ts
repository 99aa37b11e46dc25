// node:path, from a package that is Node's own code.
import { posix, win32 } from "path-unified";
import { lacking } from "../core/errors.ts";

Object.assign(posix, { posix, win32 }, lacking("path", "matchesGlob"));
Object.assign(win32, { posix, win32 });

export default posix;
