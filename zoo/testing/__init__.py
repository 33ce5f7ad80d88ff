"""Contract checks for plugins, one for each kind. Each raises `AssertionError` and names the broken promise.

    def test_my_loss():
        zoo.testing.check_loss(my_loss, options={"scale": 2})

Inputs are made up from the parameters' names: `depth`, `mask`, `intrinsics` and so on get what they suggest,
and any other name gets a positive feature map. `inputs=` replaces them, as a function of the batch size.
"""

from zoo.testing.modules import check_augmentation, check_backbone, check_decoder, check_loss, check_net
from zoo.testing.others import check_dataset, check_metric, check_optimizer, check_protocol, check_schedule

__all__ = [
    "check_augmentation",
    "check_backbone",
    "check_dataset",
    "check_decoder",
    "check_loss",
    "check_metric",
    "check_net",
    "check_optimizer",
    "check_protocol",
    "check_schedule",
]
