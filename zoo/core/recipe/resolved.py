"""A checked recipe as plain data again, with paths absolute and defaults spelled out."""

from typing import Any

from pydantic_core import to_jsonable_python

from zoo.core.recipe.entries import own_keys
from zoo.core.recipe.sections import ONLY_STAGE
from zoo.core.recipe.spec import Recipe, Stage, Use


def resolve(recipe: Recipe) -> dict[str, Any]:
    """The result runs as it is, and still means the same after a default has changed."""
    data = recipe.data
    stages = {stage.name: _stage(stage) for stage in recipe.stages}
    return {
        "data": {
            **_keys(data),
            "source": entry(data.source),
            "targets": {name: entry(spec) for name, spec in data.targets.items()},
            "test": {name: entry(spec) for name, spec in data.test.items()},
        },
        "nets": {name: entry(net) for name, net in recipe.nets.items()},
        **(stages[ONLY_STAGE] if list(stages) == [ONLY_STAGE] else {"stages": stages}),
        "metrics": {name: use_entry(use) for name, use in recipe.metrics.items()},
        **_keys(recipe),
    }


def entry(spec: Any) -> dict[str, Any]:
    return {**use_entry(spec.use), **_keys(spec)}


def use_entry(use: Use) -> dict[str, Any]:
    defaults = {name: p.default for name, p in use.component.options.items() if _is_plain(p.default)}
    return {"use": use.component.name, **to_jsonable_python(defaults | use.options), **use.inputs}


def _stage(stage: Stage) -> dict[str, Any]:
    groups = {name: entry(group) for name, group in stage.optimizer.groups.items()}
    return {
        "streams": {
            name: {**_keys(stream), "augment": [use_entry(use) for use in stream.augment]}
            for name, stream in stage.streams.items()
        },
        "losses": {name: entry(loss) for name, loss in stage.losses.items()},
        "optimizer": {**entry(stage.optimizer), "groups": groups},
        "schedule": entry(stage.schedule),
        **({"select": entry(stage.select)} if stage.select else {}),
        **_keys(stage),
    }


def _keys(spec: Any) -> dict[str, Any]:
    values = {key: getattr(spec, parameter.name) for key, parameter in own_keys(type(spec)).items()}
    return to_jsonable_python({key: value for key, value in values.items() if value not in (None, [])})


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float)
