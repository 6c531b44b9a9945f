"""Version 1 of the model file, rewritten as the present version before it is read. It works on the JSON alone."""

from typing import Any


def upgraded(content: dict[str, Any]) -> dict[str, Any]:
    return content | {"by": _listed(content["by"]), "models": [_model(dict(entry)) for entry in content["models"]]}


def _model(entry: dict[str, Any]) -> dict[str, Any]:
    loss = {"kind": entry.pop("likelihood", "gaussian")}
    return entry | {"group": _listed(entry["group"]), "loss": loss}


def _listed(name: str | None) -> list[str]:
    return [] if name is None else [name]
