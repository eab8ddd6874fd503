// A loop that builds a sequence, with an invariant of extensional equality.
use vstd::prelude::*;

verus! {

proof fn lemma_subrange_push(s: Seq<u8>, i: int)
    requires
        0 <= i < s.len(),
    ensures
        s.subrange(0, i).push(s[i]) =~= s.subrange(0, i + 1),
{
    let prefix = s.subrange(0, i);
    let extended = prefix.push(s[i]);
    let longer_prefix = s.subrange(0, i + 1);
    assert(extended.len() == prefix.len() + 1); // by axiom_seq_push_len
    assert(prefix.len() == i); // by axiom_seq_subrange_len
    assert(longer_prefix.len() == i + 1); // by axiom_seq_subrange_len
    assert forall|k: int| 0 <= k < extended.len()
        implies #[trigger] extended[k] == longer_prefix[k] by { // for axiom_seq_ext_equal
        assert(longer_prefix[k] == s[k]); // by axiom_seq_subrange_index
        if k < i {
            // by lemma_seq_two_subranges_index, axiom_seq_push_index_different
            assert(longer_prefix[k] == prefix[k] == extended[k]);
        } else {
            assert(extended[k] == s[i]); // by axiom_seq_push_index_same
        }
    }
}

fn take(items: &Vec<u8>, count: usize) -> (taken: Vec<u8>)
    requires
        count <= items.len(),
    ensures
        taken@ =~= items@.subrange(0, count as int),
{
    let mut taken = Vec::new();
    let mut i = 0;
    while i < count
        invariant
            i <= count <= items.len(),
            taken@ =~= items@.subrange(0, i as int),
        decreases count - i,
    {
        taken.push(items[i]);
        proof {
            lemma_subrange_push(items@, i as int);
        }
        i += 1;
    }
    taken
}

} // verus!
