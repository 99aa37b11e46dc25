"""Mounts a folder as a Mac would show it: names keep their spelling, and are found in any.

    python case_blind.py FOLDER MOUNT_POINT [--careless] [--cached]

With `--careless`, a swap of two names is made a plain rename, which is what mfusepy does by itself.
"""

import errno
import os
import sys
import unicodedata

import mfusepy as fuse

STAT = ["st_ino", "st_mode", "st_nlink", "st_uid", "st_gid", "st_size"]
TIMES = ["st_atime", "st_mtime", "st_ctime"]


def key(name):
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


def real(path):
    found = sys.argv[1]
    for name in filter(None, path.split("/")):
        there = os.listdir(found) if os.path.isdir(found) else []
        found = os.path.join(found, next((one for one in there if key(one) == key(name)), name))
    return found


class CaseBlind(fuse.Operations):
    use_ns = True

    def getattr(self, path, fh=None):
        stat = os.lstat(real(path)) if path else os.fstat(fh)
        times = {name: getattr(stat, f"{name}_ns") for name in TIMES}
        return {name: getattr(stat, name) for name in STAT} | times

    def readdir(self, path, fh):
        for name in [".", "..", *os.listdir(real(path))]:
            stat = os.lstat(os.path.join(real(path), name))
            yield name, {"st_ino": stat.st_ino, "st_mode": stat.st_mode}, 0

    def rename(self, old, new):
        target = real(new)
        if target == real(old):
            target = os.path.join(os.path.dirname(target), os.path.basename(new))
        os.rename(real(old), target)

    def mkdir(self, path, mode):
        os.mkdir(real(path), mode)

    def rmdir(self, path):
        os.rmdir(real(path))

    def unlink(self, path):
        os.unlink(real(path))

    def symlink(self, path, target):
        os.symlink(target, real(path))

    def readlink(self, path):
        return os.readlink(real(path))

    def link(self, path, source):
        os.link(real(source), real(path))

    def chmod(self, path, mode):
        os.chmod(real(path), mode)

    def chown(self, path, uid, gid):
        os.chown(real(path), uid, gid)

    def utimens(self, path, times=None):
        os.utime(real(path), ns=times, follow_symlinks=False)

    def truncate(self, path, length, fh=None):
        os.truncate(real(path), length)

    def open(self, path, flags):
        return os.open(real(path), flags)

    def create(self, path, mode, flags):
        return os.open(real(path), flags, mode)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def release(self, path, fh):
        os.close(fh)


class Mount(fuse.FUSE):
    def rename_fuse_3(self, old, new, flags):
        if flags and "--careless" not in sys.argv:
            return -errno.EINVAL
        return super().rename_fuse_3(old, new, flags)


# The kernel takes two spellings for two files, so it must remember nothing of either.
UNCACHED = {"attr_timeout": 0, "entry_timeout": 0, "direct_io": True, "hard_remove": True}
options = {} if "--cached" in sys.argv else UNCACHED
Mount(CaseBlind(), sys.argv[2], foreground=True, nothreads=True, use_ino=True, **options)
