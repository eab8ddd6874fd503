"""Which model to ask, and within what limits."""

from dataclasses import dataclass, field
from pathlib import Path

ROUNDS = 3
"""How often a model may write a lift anew."""
MAX_TOKENS = 32_000


@dataclass(frozen=True)
class ModelSettings:
    """Without `api_key` or `base_url`, the SDK's own environment variables and profile apply."""

    model: str
    base_url: str | None = None
    """Another server than the SDK's own. It is sent none of the SDK's credentials or custom headers."""
    api_key: str | None = field(default=None, repr=False)
    """With `base_url`, the default is `$VCOT_LIFT_API_KEY`."""
    max_tokens: int = MAX_TOKENS
    """The longest reply, thinking included."""
    budget: int | None = None
    """The most tokens, read and written, that all questions together may use."""
    cache: bool = True
    """Whether to keep replies on disk, and answer a repeated question from there."""
    transcript: Path | None = None
    """A JSON Lines file that gains a line for each question."""
    attempts: int = 6
    longest_wait: float = 60.0
    """The most seconds between attempts, whatever the service asks for."""
