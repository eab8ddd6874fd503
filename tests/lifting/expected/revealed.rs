// An opaque function that is revealed.
use vstd::prelude::*;

verus! {

#[verifier::opaque]
spec fn fee(amount: int) -> int {
    amount / 100 + 2
}

proof fn fee_is_affordable(amount: int)
    requires
        amount >= 3,
    ensures
        fee(amount) < amount,
{
    reveal(fee);
    assert(fee(amount) == amount / 100 + 2); // by the definition of fee
}

} // verus!
