# /// script
# dependencies = ["tomlkit==0.15.3"]
# ///
from pathlib import Path

import tomlkit

path = Path("settings.toml")
path.write_text('# Settings\n[project]\nname = "demo"  # keep this comment\nversion = "1.0"\ntags = ["a"]\n')
document = tomlkit.parse(path.read_text())
document["project"]["version"] = "1.1"
document["project"]["tags"].append("b")
document["server"] = tomlkit.table().add("port", 8080)
path.write_text(tomlkit.dumps(document))
print(path.read_text())
print(document.unwrap())
