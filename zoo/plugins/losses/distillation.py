"""Teaching a student decoder what a teacher knows. No gradient reaches the teacher."""

from torch import Tensor

import zoo
from zoo.plugins.losses._comparing import measured, reduce


def distillation(teacher: Tensor, student: Tensor, temperature: float = 1.0) -> Tensor:
    """KL(teacher || student) between feature maps, with a softmax over channels (CrossAdapt, Eq. 5).

    Both are `[B, C, H, W]`. As in MTKT (Saporta et al., 2021) the mean runs over all elements, so the value
    is the per-pixel KL divided by C. It cannot reach the student's head: add `depth_distillation`.
    """
    taught, learnt = ((maps / temperature).log_softmax(-3) for maps in (teacher.detach(), student))
    return (taught.exp() * (taught - learnt)).mean()


def depth_distillation(teacher: list[Tensor], student: list[Tensor]) -> Tensor:
    """L1 between the student's and the teacher's log-depth, averaged over the listed maps.

    Not in the CrossAdapt paper, whose student has a depth head that none of its equations train.
    """
    pairs = zip(teacher, student, strict=True)
    return reduce(
        [(measured(s, "log", 1) - measured(t.detach(), "log", 1)).abs().mean() for t, s in pairs], "mean"
    )


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.loss(distillation)
    registry.loss(depth_distillation)
