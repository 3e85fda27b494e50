"""Methods that keep their answers. `functools.cache` on each object is slow to set up, and keeps it alive."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])
Answers = dict[Hashable, Any]


def remembered(method: Method) -> Method:
    """The answers go in the object's `_answers`. Arguments are given by position."""

    @wraps(method)
    def remembering(self: Any, *arguments: Hashable) -> Any:
        key, answers = (method, arguments), self._answers
        if key not in answers:
            answers[key] = method(self, *arguments)
        return answers[key]

    return cast(Method, remembering)
