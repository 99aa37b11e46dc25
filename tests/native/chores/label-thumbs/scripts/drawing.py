from PIL import Image, ImageDraw, ImageFont


def draw_label(text, color, size):
    w, h = size
    im = Image.new("RGB", (w, h), color)
    pen = ImageDraw.Draw(im)
    pen.rounded_rectangle((12, 12, w - 12, h - 12), radius=24, outline="black", width=6)
    pen.text((w / 2, h / 2), text, fill="black", anchor="mm", font=ImageFont.load_default(size=48))
    return im
