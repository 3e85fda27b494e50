"""What all records share."""

from importlib import import_module

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Result(Record):
    """What a command or a public call gives."""

    def _repr_html_(self) -> str:
        """Jupyter asks the object itself. Its view is found by name, as the registry finds built-ins."""
        view: str = import_module("doserule.render.report").notebook_view(self)
        return view
