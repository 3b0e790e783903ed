from support.browser import tab, window  # noqa: F401
