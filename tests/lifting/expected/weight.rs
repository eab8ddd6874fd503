// An accumulator whose invariant speaks of a prefix.
use vstd::prelude::*;

verus! {

spec fn weight(parcels: Seq<u8>) -> int
    decreases parcels.len(),
{
    if parcels.len() == 0 {
        0
    } else {
        weight(parcels.drop_last()) + parcels.last()
    }
}

proof fn lemma_take_drop_last(s: Seq<u8>, i: int)
    requires
        0 <= i < s.len(),
    ensures
        s.take(i + 1).drop_last() =~= s.take(i),
{
    let longer_prefix = s.take(i + 1);
    let prefix = s.take(i);
    assert(longer_prefix.len() == i + 1); // by axiom_seq_subrange_len
    assert(prefix.len() == i); // by axiom_seq_subrange_len
    assert(longer_prefix.take(i).len() == i); // by axiom_seq_subrange_len
    assert forall|k: int| 0 <= k < longer_prefix.drop_last().len()
        implies #[trigger] longer_prefix.drop_last()[k] == prefix[k] by { // for axiom_seq_ext_equal
        // by axiom_seq_subrange_index, lemma_seq_two_subranges_index
        assert(longer_prefix.take(i)[k] == longer_prefix[k] == prefix[k]);
    }
}

fn weigh(parcels: &Vec<u8>) -> (load: u64)
    requires
        parcels.len() <= 0xFFFF,
    ensures
        load == weight(parcels@),
{
    let mut load: u64 = 0;
    let mut i: usize = 0;
    assert(weight(parcels@.take(0)) == 0); // by the definition of weight
    while i < parcels.len()
        invariant
            i <= parcels.len() <= 0xFFFF,
            load == weight(parcels@.take(i as int)),
            load <= 0xFF * i,
        decreases parcels.len() - i,
    {
        assert(parcels@.take(i + 1).drop_last() =~= parcels@.take(i as int)) by {
            lemma_take_drop_last(parcels@, i as int);
        };
        load += parcels[i] as u64;
        proof {
            let longer_prefix = parcels@.take(i + 1);
            assert(longer_prefix[i as int] == parcels@[i as int]); // by axiom_seq_subrange_index
            // by the definition of weight
            assert(weight(longer_prefix)
                == weight(longer_prefix.drop_last()) + longer_prefix.last());
        }
        i += 1;
    }
    assert(parcels@.take(i as int) =~= parcels@);
    load
}

} // verus!
