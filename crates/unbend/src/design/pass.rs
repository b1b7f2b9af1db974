//! One pass over the data: select the rows, and fold each group's by itself.

use serde::{Deserialize, Serialize};

use super::Selection;
use super::selection::Tally;
use crate::data::erased::{AnyFold, AnyState, Packed, garbled, pack, typed, typed_mut, unpack};
use crate::data::{Block, Column, Data, Dictionary, Fold, Keyed, MISSING, level_order, threads};
use crate::{Error, Result, limits, words};

/// The folds of a pass. Without `by`, the only group has an empty label.
#[derive(Serialize, Deserialize)]
pub enum Folds<F> {
    /// One fold for every group.
    Shared(F),
    /// A fold for each of these groups; other rows are passed over.
    Each(Keyed<String, F>),
}

impl<F> Folds<F> {
    pub fn map<G>(&self, function: impl Fn(&F) -> G) -> Folds<G> {
        match self {
            Self::Shared(fold) => Folds::Shared(function(fold)),
            Self::Each(folds) => {
                Folds::Each(folds.iter().map(|(label, fold)| (label.clone(), function(fold))).collect())
            }
        }
    }

    fn converted<G>(self, function: impl Fn(F) -> Result<G>) -> Result<Folds<G>> {
        Ok(match self {
            Self::Shared(fold) => Folds::Shared(function(fold)?),
            Self::Each(folds) => {
                Folds::Each(folds.into_iter().map(|(label, fold)| Ok((label, function(fold)?))).collect::<Result<_>>()?)
            }
        })
    }

    pub fn any(&self, holds: impl Fn(&F) -> bool) -> bool {
        match self {
            Self::Shared(fold) => holds(fold),
            Self::Each(folds) => folds.values().any(holds),
        }
    }

    pub fn get(&self, label: &str) -> Option<&F> {
        match self {
            Self::Shared(fold) => Some(fold),
            Self::Each(folds) => folds.get(label),
        }
    }
}

/// What a pass found for one group. A fault in one group does not stop the others.
#[derive(Serialize, Deserialize)]
pub struct Group<S> {
    pub label: String,
    pub tally: Tally,
    pub state: Result<S>,
}

pub struct Pass {
    selection: Selection,
    folds: Folds<Box<dyn AnyFold>>,
    /// The labels of the groups that have a fold, unless all do.
    wanted: Option<Dictionary>,
}

#[derive(Serialize, Deserialize)]
struct PassState<S = AnyState> {
    labels: Dictionary,
    /// By the code of their label.
    groups: Vec<Option<Box<Group<S>>>>,
    /// The rows that name no group.
    homeless: Tally,
    /// Rows wait here until each group has enough of them to be worth a fold's while.
    waiting: Vec<Block<'static>>,
}

impl Pass {
    /// Its name among the packed folds.
    pub const NAME: &str = "pass";

    fn new(selection: Selection, folds: Folds<Box<dyn AnyFold>>) -> Self {
        let wanted = match &folds {
            Folds::Each(folds) if selection.by.is_some() => Some(Vec::from_iter(folds.keys().cloned()).into()),
            _ => None,
        };
        Self { selection, folds, wanted }
    }

    /// The groups in level order, and the tally of all the rows.
    pub fn run<F: Fold>(
        data: &Data<'_>,
        selection: &Selection,
        folds: Folds<F>,
    ) -> Result<(Vec<Group<F::State>>, Tally)> {
        let folds = folds.converted(|fold| Ok(Box::new(fold) as _))?;
        let (groups, tally) = Self::new(selection.clone(), folds).groups(data)?;
        let own = |Group { label, tally, state }| Group { label, tally, state: state.map(typed) };
        Ok((groups.into_iter().map(own).collect(), tally))
    }

    fn groups(&self, data: &Data<'_>) -> Result<(Vec<Group<AnyState>>, Tally)> {
        let selection = &self.selection;
        let mut state: PassState = typed(data.fold_any(&selection.columns(), self)?);
        let own_order = selection.by.map_or(&[][..], |input| &selection.inputs[input].field.order);
        let order = level_order(state.labels.labels(), own_order);
        let groups: Vec<_> =
            order.into_iter().filter_map(|code| state.groups.get_mut(code)?.take()).map(|group| *group).collect();
        groups.iter().for_each(|group| state.homeless.merge(&group.tally));
        Ok((groups, state.homeless))
    }

    /// The pass that was packed as `bytes`. `unpacked` gives each of its folds.
    pub fn unpacked(bytes: &[u8], unpacked: fn(Packed) -> Result<Box<dyn AnyFold>>) -> Result<Self> {
        let (selection, folds): (_, Folds<Packed>) = unpack(bytes)?;
        Ok(Self::new(selection, folds.converted(unpacked)?))
    }

    /// `state` with each group's own state converted by that group's fold.
    fn converted<S, T>(&self, state: PassState<S>, convert: fn(&dyn AnyFold, S) -> Result<T>) -> PassState<T> {
        let own = |group: Box<Group<S>>| {
            let Group { label, tally, state } = *group;
            let state = state.and_then(|state| {
                convert(&**self.folds.get(&label).ok_or_else(|| garbled("a group has no fold"))?, state)
            });
            Box::new(Group { label, tally, state })
        };
        let PassState { labels, groups, homeless, waiting } = state;
        PassState { labels, groups: groups.into_iter().map(|group| group.map(own)).collect(), homeless, waiting }
    }

    fn feed(&self, group: &mut Option<Box<Group<AnyState>>>, label: &str, block: &Block<'_>) {
        let Some(fold) = self.folds.get(label) else { return };
        let start = || Box::new(Group { label: label.to_owned(), tally: Tally::default(), state: Ok(fold.start()) });
        let Group { tally, state, .. } = &mut **group.get_or_insert_with(start);
        let used = self.selection.select(block, tally);
        if let Ok(folded) = state
            && let Err(error) = used.and_then(|used| if used.len() == 0 { Ok(()) } else { fold.add(folded, &used) })
        {
            *state = Err(error);
        }
    }

    fn flush(&self, state: &mut PassState, threads: usize) -> Result<()> {
        let Some(by) = self.selection.by.filter(|_| !state.waiting.is_empty()) else { return Ok(()) };
        let waiting = Block::concatenate(&std::mem::take(&mut state.waiting));
        let (rows, homeless) = split_by_level(&waiting.columns[by], &mut state.labels);
        within_limit(&state.labels)?;
        self.selection.select(&waiting.gather(&homeless), &mut state.homeless)?;
        state.groups.resize_with(state.labels.len(), || None);
        let work = state
            .groups
            .iter_mut()
            .zip(state.labels.labels())
            .zip(rows)
            .filter(|((_, label), rows)| !rows.is_empty() && self.folds.get(label).is_some());
        threads::map(threads, work, |((group, label), rows)| {
            rows.chunks(1024).for_each(|rows| self.feed(group, label, &waiting.gather(rows)));
        });
        Ok(())
    }

    /// Without groups, the first fault ends the pass.
    fn stop_on_fault(&self, state: &PassState) -> Result<()> {
        match state.groups.first() {
            Some(Some(group)) if self.selection.by.is_none() => group.state.as_ref().map(|_| ()).map_err(Error::clone),
            _ => Ok(()),
        }
    }
}

/// The rows of each of `labels`, which gains the new ones, and the rows without a label.
pub fn split_by_level(column: &Column<'_>, labels: &mut Dictionary) -> (Vec<Vec<u32>>, Vec<u32>) {
    let codes = labels.intern_column(column);
    let (mut rows, mut homeless) = (vec![Vec::new(); labels.len()], Vec::new());
    for (row, code) in codes.into_iter().enumerate() {
        if code == MISSING { &mut homeless } else { &mut rows[code as usize] }.push(row as u32);
    }
    (rows, homeless)
}

fn within_limit(labels: &Dictionary) -> Result<()> {
    if labels.len() <= limits::GROUPS {
        return Ok(());
    }
    Err(Error::new(format!("--by gives more than the limit of {} groups", words::count(limits::GROUPS as u64)))
        .with_hint("group by a column whose values repeat"))
}

impl AnyFold for Pass {
    fn packed(&self) -> Result<Packed> {
        let folds = self.folds.map(|fold| fold.packed()).converted(|packed| packed)?;
        Ok(Packed { name: Self::NAME.into(), bytes: pack(&(&self.selection, folds))? })
    }

    fn pack_state(&self, state: AnyState) -> Result<Vec<u8>> {
        pack(&self.converted(typed(state), |fold, state| fold.pack_state(state)))
    }

    fn unpack_state(&self, bytes: &[u8]) -> Result<AnyState> {
        Ok(Box::new(self.converted(unpack(bytes)?, |fold, bytes: Vec<u8>| fold.unpack_state(&bytes))))
    }

    fn start(&self) -> AnyState {
        Box::new(PassState::<AnyState> {
            labels: Dictionary::default(),
            groups: Vec::new(),
            homeless: Tally::default(),
            waiting: Vec::new(),
        })
    }

    fn add(&self, state: &mut AnyState, block: &Block<'_>) -> Result<()> {
        let state: &mut PassState = typed_mut(state);
        let label = match (self.selection.by.map(|by| &block.columns[by]), &self.wanted) {
            (None, _) => "",
            (Some(_), None) => {
                state.waiting.push(block.borrowed().into_owned());
                return Ok(());
            }
            (Some(column), Some(wanted)) => {
                let codes = wanted.find_column(column);
                if wanted.len() > 1 || codes.contains(&MISSING) || !state.waiting.is_empty() {
                    // A row that names no group is still counted.
                    let rows = block.filter(|row| codes[row] != MISSING || column.is_missing(row));
                    state.waiting.extend((rows.len() > 0).then_some(rows));
                    return Ok(());
                }
                wanted.labels().first().map_or("", String::as_str)
            }
        };
        let code = state.labels.intern(label) as usize;
        state.groups.resize_with(state.labels.len(), || None);
        self.feed(&mut state.groups[code], label, block);
        self.stop_on_fault(state)
    }

    fn merge(&self, state: &mut AnyState, later: AnyState) -> Result<()> {
        /// The most cells that may wait.
        const WAITING: usize = 1_000_000;

        let (state, later): (&mut PassState, PassState) = (typed_mut(state), typed(later));
        if !later.groups.is_empty() {
            self.flush(state, 1)?;
        }
        for group in later.groups.into_iter().flatten() {
            let code = state.labels.intern(&group.label) as usize;
            state.groups.resize_with(state.labels.len(), || None);
            let (Some(earlier), Some(fold)) = (&mut state.groups[code], self.folds.get(&group.label)) else {
                state.groups[code] = Some(group);
                continue;
            };
            earlier.tally.merge(&group.tally);
            if let Ok(folded) = &mut earlier.state
                && let Err(error) = group.state.and_then(|later| fold.merge(folded, later))
            {
                earlier.state = Err(error);
            }
        }
        state.homeless.merge(&later.homeless);
        state.waiting.extend(later.waiting);
        if state.waiting.iter().map(Block::len).sum::<usize>() * self.selection.inputs.len() > WAITING {
            self.flush(state, 1)?;
        }
        within_limit(&state.labels).and_then(|()| self.stop_on_fault(state))
    }

    fn leaves_out(&self, row: &Block<'_>, unread: &dyn Fn(usize) -> bool) -> bool {
        self.selection.leaves_out(row, unread)
    }

    fn settle(&self, state: &mut AnyState, threads: usize, last: bool) -> Result<()> {
        /// With this many rows a group, folding a chunk by itself costs less than handing its rows on.
        const WORTHWHILE: usize = 200;

        let state: &mut PassState = typed_mut(state);
        if let Some(by) = self.selection.by.filter(|_| !last) {
            let mut labels = Dictionary::default();
            let rows: usize = state.waiting.iter().map(Block::len).sum();
            let are_too_many = |block: &Block<'_>| {
                labels.intern_column(&block.columns[by]);
                rows < WORTHWHILE * labels.len()
            };
            if state.waiting.iter().any(are_too_many) {
                return Ok(());
            }
        }
        self.flush(state, threads)?;
        for Group { label, state, .. } in state.groups.iter_mut().flatten().map(|group| &mut **group) {
            if let (Some(fold), Ok(folded)) = (self.folds.get(label), &mut *state)
                && let Err(error) = fold.settle(folded, threads, last)
            {
                *state = Err(error);
            }
        }
        Ok(())
    }
}
