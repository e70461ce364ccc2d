"""One `model.Report`, and a module for each format with a `render(report) -> str`.

Names come from users and from live accounts, so each format escapes all text at one point, on its way out.
"""
