"""What is installed, and where it runs. Nothing here names a machine, a user or a folder."""

import os
import platform
from functools import cache
from hashlib import sha256

from doserule.core.files import shipped

_CODE = (".py", ".css")
_GRAMMAR = ("doserule.lark", "tables.json")


@cache
def platform_name() -> str:
    return f"{platform.system()} {platform.machine()}"


@cache
def code_digest() -> str:
    """SHA-256 of the package's source, styles and grammar: the same for a wheel and for a checkout."""
    package = os.path.dirname(os.path.dirname(__file__))
    paths = {f"grammar/{name}": os.fspath(shipped("grammar") / name) for name in _GRAMMAR}
    for folder, folders, names in os.walk(package):
        folders[:] = [name for name in folders if name != "__pycache__"]
        for path in (os.path.join(folder, name) for name in names if name.endswith(_CODE)):
            paths[path[len(package) + 1 :].replace(os.sep, "/")] = path
    digest = sha256()
    for name in sorted(paths):
        with open(paths[name], "rb", buffering=0) as file:
            content = file.read()
        if b"\r" in content:  # one byte is found far faster than two
            content = content.replace(b"\r\n", b"\n")
        digest.update(f"{name}\0{len(content)}\0".encode() + content)
    return digest.hexdigest()
