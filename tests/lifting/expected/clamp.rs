// A mutable borrow, changed in one branch of a loop's body.
use vstd::prelude::*;

verus! {

fn clamp_all(levels: &mut Vec<u32>, ceiling: u32)
    ensures
        final(levels).len() == old(levels).len(),
        forall|k: int| 0 <= k < final(levels).len() ==> final(levels)[k] <= ceiling,
{
    let mut i = 0;
    while i < levels.len()
        invariant
            levels.len() == old(levels).len(),
            forall|k: int| 0 <= k < i ==> levels[k] <= ceiling,
        decreases levels.len() - i,
    {
        if levels[i] > ceiling {
            let ghost old_levels = levels@;
            levels.set(i, ceiling);
            assert(levels@[i as int] == ceiling); // by axiom_seq_update_same
            assert forall|k: int| 0 <= k < i + 1 implies #[trigger] levels@[k] <= ceiling by {
                if k < i {
                    assert(old_levels[k] <= ceiling); // by the invariant
                    assert(levels@[k] == old_levels[k]); // by axiom_seq_update_different
                }
            }
        }
        i += 1;
    }
}

} // verus!
