RULES = {
    "food": ("grocer", "bakery"),
    "home": ("rent", "electricity"),
    "travel": ("bus", "train"),
}


def categorize(description: str) -> str:
    words = description.lower().split()
    return next((name for name, keys in RULES.items() if any(k in words for k in keys)), "other")
