"""Option types that the augmentations share."""

from typing import Annotated, TypeAlias

from pydantic import Field

Fraction: TypeAlias = Annotated[float, Field(ge=0, le=1)]
