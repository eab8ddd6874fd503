use vstd::assert_seqs_equal;
use vstd::calc;
use vstd::prelude::*;

verus! {

spec fn evens(s: Seq<int>) -> nat
    decreases s.len(),
{
    if s.len() == 0 {
        0
    } else if s.last() % 2 == 0 {
        evens(s.drop_last()) + 1
    } else {
        evens(s.drop_last())
    }
}

proof fn few_evens(s: Seq<int>)
    ensures
        evens(s) <= s.len(),
    decreases s.len(),
{
    if s.len() != 0 {
        if s.last() % 2 == 0 {
            few_evens(s.drop_last());
            assert(evens(s) == evens(s.drop_last()) + 1); // by the definition of evens
            assert(evens(s.drop_last()) <= s.drop_last().len()); // by induction
        } else {
            few_evens(s.drop_last());
            assert(evens(s) == evens(s.drop_last())); // by the definition of evens
            assert(evens(s.drop_last()) <= s.drop_last().len()); // by induction
        }
    } else {
        assert(evens(s) == 0); // by the definition of evens
    }
}

proof fn lemma_skip_take(s: Seq<int>, i: int)
    requires
        0 <= i <= s.len(),
    ensures
        s.take(i) + s.skip(i) =~= s,
{
    let prefix = s.take(i);
    let segment = s.skip(i);
    let joined = prefix + segment;
    assert(joined.len() == prefix.len() + segment.len()); // by axiom_seq_add_len
    assert(prefix.len() == i); // by axiom_seq_subrange_len
    assert(segment.len() == s.len() - i); // by axiom_seq_subrange_len
    // for axiom_seq_ext_equal
    assert forall|k: int| 0 <= k < joined.len() implies #[trigger] joined[k] == s[k] by {
        if k < prefix.len() {
            // by axiom_seq_add_index1, axiom_seq_subrange_index
            assert(joined[k] == prefix[k] == s[k]);
        } else {
            // by axiom_seq_add_index2, axiom_seq_subrange_index
            assert(joined[k] == segment[k - prefix.len()] == s[k - prefix.len() + i]);
        }
    }
}

// Cutting a sequence in two loses nothing.
proof fn halves(s: Seq<int>, n: int)
    requires
        0 <= n <= s.len(),
    ensures
        evens(s.take(n) + s.skip(n)) == evens(s),
{
    calc! {
        (==)
        evens(s.take(n) + s.skip(n)); {
            assert(s.take(n) + s.skip(n) =~= s) by {
                lemma_skip_take(s, n);
            };
        }
        evens(s);
    }
}

proof fn push_then_skip(s: Seq<int>, x: int)
    requires
        s.len() > 0,
    ensures
        s.push(x).skip(1) == s.skip(1).push(x),
{
    let extended = s.push(x);
    let segment = s.skip(1);
    assert(extended.len() == s.len() + 1); // by axiom_seq_push_len
    assert(segment.len() == s.len() - 1); // by axiom_seq_subrange_len
    assert(segment.push(x).len() == segment.len() + 1); // by axiom_seq_push_len
    assert(extended.skip(1).len() == extended.len() - 1); // by axiom_seq_subrange_len
    assert_seqs_equal!(s.push(x).skip(1) == s.skip(1).push(x), at => {
        assert(s.push(x).skip(1)[at] == s.skip(1).push(x)[at]) by {
            let extended = s.push(x);
            let segment = s.skip(1);
            assert(extended.skip(1)[at] == extended[at + 1]); // by axiom_seq_subrange_index
            if at + 1 == s.len() {
                assert(extended[at + 1] == x); // by axiom_seq_push_index_same
                assert(segment.push(x)[at] == x); // by axiom_seq_push_index_same
            } else {
                // by axiom_seq_push_index_different, axiom_seq_subrange_index
                assert(extended[at + 1] == s[at + 1] == segment[at]);
                assert(segment.push(x)[at] == segment[at]); // by axiom_seq_push_index_different
            }
        };
    });
}

fn successor(out: &mut Vec<Option<u8>>, n: u8)
    requires
        n < 100,
    ensures
        final(out)@.last() is Some,
        final(out)@.len() > 0,
{
    out.push(Some(n + 1));
    assert(out@[out@.len() - 1] == Some((n + 1) as u8)); // by axiom_seq_push_index_same
}

} // verus!
