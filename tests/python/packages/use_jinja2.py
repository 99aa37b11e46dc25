# /// script
# dependencies = ["Jinja2==3.1.6"]
# ///
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, select_autoescape

Path("base.html").write_text("<h1>{{ title | upper }}</h1>\n{% block body %}{% endblock %}")
Path("page.html").write_text("""{% extends "base.html" %}{% block body %}
{% for item in items | sort(attribute="price") %}
<p>{{ loop.index }}. {{ item.name }}: {{ "%.2f" | format(item.price) }}</p>
{% endfor %}{% endblock %}""")
env = Environment(loader=FileSystemLoader("."), autoescape=select_autoescape(), trim_blocks=True)
items = [{"name": "Fish & chips", "price": 9.5}, {"name": "Tea", "price": 2}]
print(env.get_template("page.html").render(title="Menu", items=items))
