# /// script
# dependencies = ["Pygments==2.21.1"]
# ///
from pygments import highlight
from pygments.formatters import HtmlFormatter, TerminalFormatter
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename

code = 'def area(r):\n    """Area of a circle."""\n    return 3.14 * r ** 2  # roughly\n'
print(highlight(code, get_lexer_by_name("python"), HtmlFormatter()))
lexer = get_lexer_for_filename("settings.json")
print(lexer.name, repr(highlight('{"debug": true}', lexer, TerminalFormatter())))
