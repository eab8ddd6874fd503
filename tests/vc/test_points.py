import pytest
from captured import obligation_at

from vcot_lift.verus.syntax.gaps import Room


def point_for(*where):
    vc, obligation = obligation_at(*where)
    return vc.body.point(obligation)


def place(point):
    return point.gap.room, point.body.source.text.count("\n", 0, point.gap.offset) + 1


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        pytest.param(("weight.rs", 27, "before loop"), (Room.BEFORE, 24), id="before the loop"),
        pytest.param(("weight.rs", 27, "end of loop"), (Room.BEFORE, 33), id="above the closing i += 1"),
        pytest.param(("weight.rs", 31), (Room.BY, 31), id="inside a bare assertion"),
        pytest.param(("weight.rs", 20), (Room.BEFORE, 36), id="before a plain result"),
        pytest.param(("nibbles.rs", 18), (Room.END, 21), id="at the end of a function"),
    ],
)
def test_where_steps_go(where, expected):
    assert place(point_for(*where)) == expected


def test_a_point_knows_the_values_now_and_those_overwritten():
    point = point_for("weight.rs", 27, "end of loop")
    now = {constant.op: variable.name for constant, variable in point.current.items()}
    assert now == {"parcels!": "parcels", "load@1": "load", "i@0": "i"}
    assert [constant.op for constant in point.earlier] == ["load@0"]


def test_each_branch_has_an_end_and_its_own_variables():
    ends = point_for("occurrences.rs", 20).branches()
    assert [(*place(end), [variable.name for variable in end.current.values()]) for end in ends] == [
        (Room.END, 26, ["s", "x", "rest"]),
        (Room.ELSE, 26, ["s", "x"]),
    ]
