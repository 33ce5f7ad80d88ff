"""Keys that are each sound, but do not go together in a planned recipe."""

from collections.abc import Collection, Iterator, Mapping

from zoo.core.errors import Problem, unknown
from zoo.core.graph.plan import Plan
from zoo.core.recipe.spec import LossSpec, NetSpec, Recipe, Stage


def conflicts(recipe: Recipe, plans: Mapping[str, Plan], predicting: Collection[str]) -> Iterator[Problem]:
    if recipe.score_before and recipe.score_before not in plans:
        yield recipe.origin.problem("score_before", unknown("stage", recipe.score_before, plans))
    for name, net in recipe.nets.items():
        if net.per_target and name in predicting:
            yield recipe.origin.problem("predict", f"{name} is `per_target`, and a model serves any picture")
        if net.copy_of and recipe.nets[net.copy_of].per_target and not net.per_target:
            yield net.use.origin.problem("copy_of", f"{net.copy_of} is `per_target`, so its copy must be too")
    for stage in recipe.stages:
        yield from _per_target(recipe, stage, plans[stage.name])
        if stage.online and (message := _online(recipe, stage, plans[stage.name], stage.online)):
            yield stage.origin.problem("online", message)


def _per_target(recipe: Recipe, stage: Stage, plan: Plan) -> Iterator[Problem]:
    taken = [recipe.data.names(plan.streams[name]) for name in plan.loaded if name != stage.online]
    specs: list[NetSpec | LossSpec] = [*(recipe.nets[name] for name in plan.nets), *stage.losses.values()]
    for spec in specs:
        if spec.per_target and list(recipe.data.targets) not in taken:
            message = f"needs a stream of stage {stage.name} that takes all targets in turn"
            yield spec.use.origin.problem("per_target", message)


def _online(recipe: Recipe, stage: Stage, plan: Plan, stream: str) -> str | None:
    if stream not in plan.loaded:
        return unknown("loaded stream", stream, plan.loaded)
    if stage is not recipe.stages[-1] or not recipe.data.test:
        return "runs while scoring, so it belongs to the last stage and needs `data.test`"
    if plan.streams[stream].batch != 1 or stage.accumulate != 1:
        return f"takes one test frame a step, so {stream} needs `batch: 1`, and no `accumulate`"
    if "depth" in plan.needs[stream].loaded:
        return f"{stream} holds test frames, whose labels no loss may read"
    return None
