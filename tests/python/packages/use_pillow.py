# /// script
# dependencies = ["Pillow==13.0.0"]
# ///
from PIL import Image, ImageDraw, ImageFilter

image = Image.new("RGB", (120, 80), "white")
draw = ImageDraw.Draw(image)
draw.rectangle((10, 10, 50, 70), fill="red")
draw.ellipse((60, 20, 110, 70), fill="blue")
image.save("shapes.png")
with Image.open("shapes.png") as loaded:
    print(loaded.format, loaded.size, loaded.mode, sorted(loaded.getcolors()))
    small = loaded.filter(ImageFilter.GaussianBlur(1)).resize((60, 40)).convert("L")
print(small.getpixel((15, 20)))
small.save("small.jpg", quality=90)
with Image.open("small.jpg") as loaded:
    print(loaded.format, loaded.size, loaded.mode)
