// node:fs/promises.
import { promises } from "./fs.js";

export const {
  appendFile, chmod, copyFile, lstat, mkdir, readFile, readdir, rename, rm, rmdir, stat, unlink, writeFile,
} = promises;
export default promises;
