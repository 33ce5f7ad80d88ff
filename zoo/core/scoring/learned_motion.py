"""Running a recipe's own pose net on test pictures, for the scores that compare it with a fitted pose."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from zoo.core.errors import Problem, ZooError
from zoo.core.graph.paths import Ref, as_list
from zoo.core.graph.plan import Plan, Planner
from zoo.core.graph.step import Step
from zoo.core.recipe.spec import Recipe
from zoo.core.scoring.scored import NEIGHBOURS

# From the frames at offsets 0, -1 and 1, `[3, H, W, 3]`, and the intrinsics, to `[2, 4, 4]`.
MotionModel = Callable[[Tensor, Tensor], Tensor]


def plan_motion(recipe: Recipe, problems: list[Problem]) -> tuple[Plan, Ref] | None:
    if recipe.learned_motion is None:
        return None
    planner = Planner(recipe.stages[-1].streams, recipe.nets, recipe)
    with planner.collecting(recipe.origin, "learned_motion"):
        ref, plan = planner.require(recipe.learned_motion), planner.plan()
        if ref.net is None or plan.streams[ref.stream].offsets != list(NEIGHBOURS):
            raise ZooError(f"must be a net's output on a stream with `offsets: {list(NEIGHBOURS)}`")
        need = plan.needs[plan.loaded[0]]
        if (
            len(plan.loaded) > 1
            or need.offsets != list(NEIGHBOURS)
            or need.fields & {"depth", "valid", "motion"}
        ):
            raise ZooError("must depend on one picture, its two neighbours and its intrinsics alone")
        return plan, ref
    problems += planner.problems
    return None


def learned_motion(recipe: Recipe, nets: Mapping[str, nn.Module], device: torch.device) -> MotionModel | None:
    """None also where no stage has trained those nets, as in an ablation without the photometric loss."""
    planned = plan_motion(recipe, [])
    if planned is None or not all(name in nets for name in planned[0].nets):
        return None
    plan, ref = planned
    step = Step(plan, recipe.nets, nets).to(device)

    @torch.no_grad()
    def motion(frames: Tensor, intrinsics: Tensor) -> Tensor:
        values = step.run({plan.loaded[0]: {"frames": frames[:, None], "intrinsics": intrinsics[None]}})
        return as_list(values.get(ref, "motion"))[0][:, 0]

    return motion
