//! The branches of a template, and the sets of them that can be left out together.

use super::actions::Role;

/// Up to this many branches, every set of them is tried. Each set costs a conversion.
const MOST_COMBINED: usize = 8;

/// The lines between two control lines, by the numbers of those. One may be in another document.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Branch {
    pub opener: Option<usize>,
    pub closer: Option<usize>,
    /// The same for an `if` and each of its `else`s.
    pub chain: usize,
    /// It follows a bare `else`, so some branch of its chain is always taken.
    is_fallback: bool,
}

/// In the order in which they end. Each control comes with the number of its line.
pub(super) fn between(controls: impl Iterator<Item = (usize, Role)>) -> Vec<Branch> {
    let (mut open, mut branches) = (Vec::new(), Vec::new());
    for (chain, (number, role)) in controls.enumerate() {
        let mut branch = Branch {
            opener: None,
            closer: None,
            chain,
            is_fallback: false,
        };
        if role != Role::Open {
            branch = open.pop().unwrap_or(branch);
            branches.push(Branch {
                closer: Some(number),
                ..branch
            });
        }
        if role != Role::End {
            open.push(Branch {
                opener: Some(number),
                is_fallback: role == Role::Else,
                ..branch
            });
        }
    }
    branches.extend(open.into_iter().rev());
    branches
}

/// Each branch alone, and then several at once, since a default may be due only when all are gone.
pub(super) fn omissions(branches: &[Branch]) -> Vec<Vec<Branch>> {
    let those = |is_out: &dyn Fn(usize) -> bool| {
        let out = (0..branches.len()).filter(|&index| is_out(index));
        out.map(|index| branches[index]).collect::<Vec<_>>()
    };
    let mut sets: Vec<_> = branches.iter().map(|&branch| vec![branch]).collect();
    if branches.len() > MOST_COMBINED {
        let is_innermost =
            |index: usize| index == 0 || branches[index - 1].opener < branches[index].opener;
        sets.push(those(&|index| {
            is_innermost(index) && !branches[index].is_fallback
        }));
        return sets;
    }
    let can_happen = |set: &Vec<Branch>| {
        let in_chain = |all: &[Branch], chain| all.iter().filter(|one| one.chain == chain).count();
        let mut fallbacks = set.iter().filter(|branch| branch.is_fallback);
        fallbacks.all(|last| in_chain(set, last.chain) < in_chain(branches, last.chain))
    };
    let several = (0..1_u32 << branches.len()).filter(|bits| bits.count_ones() > 1);
    sets.extend(
        several
            .map(|bits| those(&|index| bits >> index & 1 == 1))
            .filter(can_happen),
    );
    sets
}
