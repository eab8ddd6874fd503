// Calls whose results are pushed, and so never have a name.
use vstd::prelude::*;

verus! {

fn low_nibble(byte: u8) -> (nibble: u8)
    ensures
        nibble == byte % 0x10,
{
    byte % 0x10
}

fn append_nibble(out: &mut Vec<u8>, bytes: &Vec<u8>, at: usize)
    requires
        at < bytes.len(),
        forall|k: int| 0 <= k < old(out).len() ==> old(out)[k] < 0x10,
    ensures
        forall|k: int| 0 <= k < final(out).len() ==> final(out)[k] < 0x10,
{
    out.push(low_nibble(bytes[at]));
    assert forall|k: int| 0 <= k < out@.len() implies #[trigger] out@[k] < 0x10 by {
        if k == old(out)@.len() {
            assert(out@[k] == bytes@[at as int] % 0x10); // by axiom_seq_push_index_same
        } else {
            assert(old(out)@[k] < 0x10); // by the precondition
            assert(out@[k] == old(out)@[k]); // by axiom_seq_push_index_different
        }
    }
}

fn some_nibble(seed: u8) -> (nibble: u8)
    ensures
        nibble < 0x10,
{
    let nibble: u8 = seed / 0x10;
    assert(0x10 * (seed / 0x10) <= seed < 0x10 * (seed / 0x10) + 0x10); // by the meaning of / and %
    nibble
}

fn append_some(out: &mut Vec<u8>, seed: u8)
    requires
        forall|k: int| 0 <= k < old(out).len() ==> old(out)[k] < 0x10,
    ensures
        forall|k: int| 0 <= k < final(out).len() ==> final(out)[k] < 0x10,
{
    out.push(some_nibble(seed));
    assert forall|k: int| 0 <= k < out@.len() implies #[trigger] out@[k] < 0x10 by {
        if k != old(out)@.len() {
            assert(old(out)@[k] < 0x10); // by the precondition
            assert(out@[k] == old(out)@[k]); // by axiom_seq_push_index_different
        }
    }
}

} // verus!
