"""Terms to values: deciding what Verus made of a specification, on concrete arguments."""
