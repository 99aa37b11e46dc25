# /// script
# dependencies = ["PyYAML==6.0.5"]
# ///
from pathlib import Path

import yaml

config = yaml.safe_load("""
defaults: &defaults {retries: 3, debug: false}
service:
  <<: *defaults
  ports: [80, 443]
  since: 2024-02-29
""")
config["service"]["retries"] += 2
with open("config.yaml", "w") as file:
    yaml.safe_dump(config, file)
print(Path("config.yaml").read_text())
print(yaml.safe_load(Path("config.yaml").read_text()) == config)
