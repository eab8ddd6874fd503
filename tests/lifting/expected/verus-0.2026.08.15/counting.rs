// A `for` loop, whose variable means the next index in its invariants.
use vstd::prelude::*;

verus! {

fn count_up(n: usize) -> (numbers: Vec<usize>)
    ensures
        numbers.len() == n,
        forall|k: int| 0 <= k < n ==> numbers[k] == k,
{
    let mut numbers: Vec<usize> = Vec::new();
    for i in 0..n
        invariant
            numbers.len() == i,
            forall|k: int| 0 <= k < i ==> numbers[k] == k,
    {
        let ghost old_numbers = numbers@;
        numbers.push(i);
        // invariant: numbers.len() == i
        assert(numbers@.len() == old_numbers.len() + 1); // by lemma_seq_push_len
        // invariant: forall|k: int| 0 <= k < i ==> numbers[k] == k
        assert forall|k: int| 0 <= k < i + 1 implies #[trigger] numbers@[k] == k by {
            if k < old_numbers.len() {
                // by lemma_seq_push_index_different, the invariant
                assert(numbers@[k] == old_numbers[k] == k);
            } else {
                assert(numbers@[k] == i); // by lemma_seq_push_index_same
            }
        }
    }
    numbers
}

} // verus!
