"""What the registry knows of a model: its settings are the fields of a pydantic class."""

from abc import ABC, abstractmethod

from pydantic import BaseModel, ConfigDict
from pydantic_core import PydanticCustomError

SETTINGS = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
"""For a model's settings, and for any group of settings within them."""


class ModelSettings(BaseModel, ABC):
    model_config = SETTINGS

    @abstractmethod
    def wording(self) -> str:
        """The model and its prior in English sentences, exactly enough for a protocol."""


def fault(message: str) -> PydanticCustomError:
    """A bad setting. Unlike a ValueError, this reaches the reader with no prefix."""
    return PydanticCustomError("setting", "{message}", {"message": message})
