"""slipmap in QGIS's Processing toolbox. It holds no science: it runs the command line, in an environment of its own."""


def classFactory(iface: object) -> object:
    from .provider import Plugin

    return Plugin()
