"""The ways in which asking a model fails, told apart by what the caller can do next."""

from vcot_lift.errors import ToolFailure


class ModelError(ToolFailure):
    """A question got no usable reply."""


class ServiceFailed(ModelError):
    """The service is unreachable, down or refusing us, and retries are used up. Stop asking."""


class BudgetSpent(ModelError):
    """The token budget does not cover this question."""


class TooLarge(ModelError):
    """The question does not fit the model's context. A smaller one may."""


class UnreadableReply(ModelError):
    """The model answered, but declined, was cut off or ignored the schema. Another question may work."""
