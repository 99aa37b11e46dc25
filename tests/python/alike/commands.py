import asyncio
import os
import shutil
import subprocess
from pathlib import Path

Path("a b").mkdir()
print(subprocess.check_output(["printf", "%s|", "$HOME", "two words"], text=True))
print(subprocess.run(["cat"], input=bytes(range(256)), capture_output=True).stdout == bytes(range(256)))
print(Path(subprocess.check_output(["pwd"], cwd="a b", text=True).strip()) == Path("a b").resolve())
os.environ["OWN"] = "inherited"
print(subprocess.getstatusoutput("echo $OWN >&2; exit 3"))
print(subprocess.check_output("echo $OWN", shell=True, env={"OWN": "given"}))
print("before", flush=True)
print(os.waitstatus_to_exitcode(os.system("echo between; exit 2")))
with os.popen("echo piped") as pipe:
    print(pipe.read(), bool(shutil.which("sort")), shutil.which("no-such-tool"))

with subprocess.Popen(["sort"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as sort:
    sort.stdin.write("b\na\n")
    sort.stdin.close()
    print(list(sort.stdout), sort.wait())
with open("listing", "w") as file:
    listing = subprocess.Popen(["ls", "-d", "a b"], stdout=file)
listing.wait()
print(Path("listing").read_text())
os.system("ln -s listing link")
print(os.path.samefile("listing", "link"))

for words, options in [
    (["no-such-tool"], {}),
    (["./listing"], {}),
    (["true"], {"cwd": "no-such-folder"}),
    (["false"], {"check": True}),
    (["sleep", "600"], {"timeout": 0.2}),
]:
    try:
        subprocess.run(words, **options)
    except (OSError, subprocess.SubprocessError) as error:
        print(type(error).__name__, getattr(error, "filename", None))
print(subprocess.run("no-such-tool", shell=True, stderr=subprocess.DEVNULL).returncode)


async def main():
    process = await asyncio.create_subprocess_shell("echo one; echo two", stdout=subprocess.PIPE)
    print([line async for line in process.stdout], await process.wait())


asyncio.run(main())
