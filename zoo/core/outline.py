"""A checked recipe's plan as plain data: what `zoo check` prints."""

from typing import Any

from zoo.core.checked import Checked
from zoo.core.graph.plan import Call, Plan
from zoo.core.recipe.resolved import entry, use_entry
from zoo.core.recipe.spec import Stage


def outline(checked: Checked) -> dict[str, Any]:
    recipe, findings = checked.recipe, checked.findings
    nets = {
        name: {
            "use": recipe.nets[name].use.component.name,
            "parameters": sum(p.numel() for p in net.parameters()),
        }
        for name, net in findings.nets.items()
    }
    stages = {
        stage.name: _stage(checked, stage) | {"paths": findings.shapes[stage.name]} for stage in recipe.stages
    }
    about = {
        "recipe": recipe.name,
        "size": recipe.data.size,
        "predict": recipe.predict,
        "oracle": recipe.oracle,
    }
    return about | {"nets": nets, "stages": stages, "notes": checked.findings.notes}


def _stage(checked: Checked, stage: Stage) -> dict[str, Any]:
    plan = checked.plans[stage.name]
    losses = {
        name: {
            "use": stage.losses[name].use.component.name,
            "weight": stage.losses[name].weight,
            "inputs": {parameter: list(map(str, refs)) for parameter, refs in wiring.items()},
        }
        for name, wiring in plan.losses.items()
    }
    return {
        "step": [_action(checked, plan, item) for item in plan.order],
        "losses": losses,
        "optimizer": use_entry(stage.optimizer.use),
        "schedule": entry(stage.schedule),
    }


def _action(checked: Checked, plan: Plan, item: str | Call) -> str:
    if isinstance(item, Call):
        return f"call {item.net} on {' + '.join(item.wiring)}" + ("" if item.grad else ", without gradients")
    spec = plan.streams[item]
    if spec.parent is None:
        names = checked.recipe.data.names(spec)
        action = f"load {item}: {spec.batch} from {', '.join(names)}" + (" in turn" if len(names) > 1 else "")
    else:
        details = {"offsets": spec.offsets, "copies": spec.copies, "image": spec.image}
        action = f"derive {item} from {spec.parent}" + "".join(f", {k} {v}" for k, v in details.items() if v)
    return "; ".join([action, *(use.component.name for use in spec.augment)])
