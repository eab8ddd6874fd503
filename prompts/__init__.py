"""One template per agent, shipped as `vcot_lift.prompts`."""
