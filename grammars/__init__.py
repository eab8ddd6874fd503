"""The Lark grammars, shipped as `vcot_lift.grammars`."""
