# /// script
# dependencies = ["jsonschema==4.26.0"]
# ///
from jsonschema import Draft202012Validator, validate

schema = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "sizes": {"type": "array", "items": {"$ref": "#/$defs/size"}}},
    "required": ["name"],
    "$defs": {"size": {"type": "integer", "minimum": 1}},
}
validate({"name": "bolt", "sizes": [4, 6]}, schema)
print("valid")
errors = Draft202012Validator(schema).iter_errors({"sizes": [0, "big"]})
for error in sorted(errors, key=lambda error: error.json_path):
    print(error.json_path, error.message)
