// Sequences that are built by closures.
use vstd::prelude::*;

verus! {

proof fn raised_prices_are_positive(prices: Seq<int>, k: int)
    requires
        0 <= k < prices.len(),
        forall|i: int| 0 <= i < prices.len() ==> prices[i] >= 0,
    ensures
        prices.map_values(|price: int| price + 5)[k] > 0,
{
    assert(prices[k] >= 0); // by the precondition
    assert(prices.map_values(|price: int| price + 5)[k] == prices[k] + 5); // by axiom_seq_new_index
}

proof fn evens_ascend(n: nat, k: int)
    requires
        0 < k < n,
{
    let evens = Seq::new(n, |i: int| 2 * i);
    assert(evens[k - 1] < evens[k]) by {
        assert(evens[k - 1] == 2 * (k - 1)); // by axiom_seq_new_index
        assert(evens[k] == 2 * k); // by axiom_seq_new_index
    };
}

} // verus!
