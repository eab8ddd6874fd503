// A map, and two goals that are proved at one point.
use vstd::prelude::*;

verus! {

spec fn all_in_stock(stock: Map<int, nat>) -> bool {
    forall|item: int| stock.contains_key(item) ==> #[trigger] stock[item] > 0
}

proof fn deliver(stock: Map<int, nat>, item: int, amount: nat, other: int)
    requires
        all_in_stock(stock),
        amount > 0,
        stock.contains_key(other),
    ensures
        stock.insert(item, amount).contains_key(other),
        all_in_stock(stock.insert(item, amount)),
{
    // postcondition: stock.insert(item, amount).contains_key(other)
    let enlarged = stock.dom().insert(item);
    assert(enlarged.contains(item)); // by lemma_set_insert_same
    assert(stock.insert(item, amount).dom() == enlarged); // by lemma_map_insert_domain
    if other != item {
        // by lemma_set_insert_different
        assert(enlarged.contains(other) == stock.contains_key(other));
    }
    // postcondition: all_in_stock(stock.insert(item, amount))
    let enlarged2 = stock.insert(item, amount);
    assert(enlarged2[item] == amount); // by lemma_map_insert_same
    assert forall|item2: int| enlarged2.contains_key(item2)
        implies #[trigger] enlarged2[item2] > 0 by {
        if stock.contains_key(item2) {
            assert(stock[item2] > 0); // by the definition of all_in_stock
            if item2 != item {
                assert(enlarged2[item2] == stock[item2]); // by axiom_map_insert_different
            }
        } else if item2 != item {
            // by lemma_set_insert_different, so this case cannot arise
            assert(enlarged.contains(item2) == stock.contains_key(item2));
        }
    }
}

} // verus!
