PRODUCT = "Label Printer"
WRAP_WIDTH = 60
OUTPUT_DIR = "announcements"
