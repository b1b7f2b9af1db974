//! Small groups, whose rows take less room than their bins would.

use std::borrow::Cow;

use serde::{Deserialize, Serialize, Serializer};

use super::bins::{BinSums, Binned, Bins, ORDER, Powers, Running, Series};
use super::summarise::{Summarise, Summary};
use crate::Result;
use crate::data::{Block, Fold};
use crate::design::{Coded, Design, Layout, PowerFamily};
use crate::numeric::kernels::{dot, product, sum};
use crate::numeric::{Ordered, Real};

/// Up to this many rows of a group are held.
const FEW: usize = 150;

/// Summarises some designs, but only holds the rows for as long as they are few.
#[derive(Serialize, Deserialize)]
pub struct SummariseGroup(pub Vec<Summarise<f64>>);

#[derive(Serialize, Deserialize)]
pub enum GroupSummary {
    Rows(Option<Block<'static>>),
    Sums(Vec<Summary<f64>>),
}

impl Fold for SummariseGroup {
    type State = GroupSummary;

    fn name() -> String {
        "summarise a group".into()
    }

    fn start(&self) -> GroupSummary {
        GroupSummary::Rows(None)
    }

    fn add(&self, state: &mut GroupSummary, block: &Block<'_>) -> Result<()> {
        match state {
            GroupSummary::Sums(sums) => return self.0.add(sums, block),
            GroupSummary::Rows(held) if held.as_ref().map_or(0, Block::len) + block.len() <= FEW => {
                *held =
                    Some(Block::concatenate(&held.take().into_iter().chain([block.borrowed()]).collect::<Vec<_>>()));
            }
            GroupSummary::Rows(held) => {
                let mut sums = self.summed(held.as_ref())?;
                self.0.add(&mut sums, block)?;
                *state = GroupSummary::Sums(sums);
            }
        }
        Ok(())
    }

    fn merge(&self, state: &mut GroupSummary, later: GroupSummary) -> Result<()> {
        let later = match later {
            GroupSummary::Rows(rows) => return rows.map_or(Ok(()), |rows| self.add(state, &rows)),
            GroupSummary::Sums(later) => later,
        };
        let (mut sums, _) = self.finish(std::mem::replace(state, GroupSummary::Rows(None)))?;
        self.0.merge(&mut sums, later)?;
        *state = GroupSummary::Sums(sums);
        Ok(())
    }
}

impl SummariseGroup {
    fn summed(&self, rows: Option<&Block<'_>>) -> Result<Vec<Summary<f64>>> {
        rows.map_or_else(|| Ok(self.0.start()), |rows| rows.fold(&self.0))
    }

    /// The summaries, and the rows if they are few.
    pub fn finish(&self, state: GroupSummary) -> Result<(Vec<Summary<f64>>, Option<Block<'static>>)> {
        Ok(match state {
            GroupSummary::Rows(rows) => (self.summed(rows.as_ref())?, rows),
            GroupSummary::Sums(sums) => (sums, None),
        })
    }
}

/// What gives X'y^λ for every λ. It is always saved as bins, so that a model's file holds no rows.
#[derive(Clone, Deserialize)]
#[serde(from = "BinSums<T>", bound = "")]
pub enum PowerSums<T: Real> {
    Bins(BinSums<T>),
    Rows(RowValues<T>),
}

/// The rows of a Box-Cox model that has an intercept, and neither factors nor an offset.
#[derive(Clone)]
pub struct RowValues<T> {
    pub responses: Vec<f64>,
    weights: Option<Vec<T>>,
    /// Each column but the intercept, less its shift, one after another.
    columns: Vec<T>,
}

impl<T: Real> RowValues<T> {
    /// Those of `rows`, if the design is of that kind.
    pub fn new(design: &Design, layout: &Layout, shift: &[f64], rows: &Block<'_>) -> Option<Self> {
        let is_simple = design.intercept && design.offsets.is_empty() && design.dense.len() + 1 == layout.width;
        (is_simple && design.response.transformation() == Some(PowerFamily::BoxCox)).then_some(())?;
        let mut coded = Coded::<T>::new(design, layout, shift, design.rows(rows, true).ok()?).0;
        coded.dense.order_by_key(|(column, _)| *column);
        let mut columns = Vec::with_capacity(rows.len() * design.dense.len());
        coded.dense[1..].iter().for_each(|(_, values)| columns.extend(values));
        Some(Self {
            responses: design.response_rows::<f64>(rows).ok()?.base.into_owned(),
            weights: design.weights_of(rows).map(|weights| T::widen(weights).into_owned()),
            columns,
        })
    }

    fn weighted<'a>(&self, values: &'a [T]) -> Cow<'a, [T]> {
        self.weights.as_ref().map_or(values.into(), |weights| product(values, weights).into())
    }

    /// The weighted products of some `values` with each column, and with themselves.
    pub fn products(&self, values: &[T]) -> (Vec<T>, T) {
        let weighted = self.weighted(values);
        let columns = self.columns.chunks_exact(values.len()).map(|column| dot(column, &weighted));
        (std::iter::once(sum(&weighted)).chain(columns).collect(), dot(&weighted, values))
    }

    fn binned(&self) -> BinSums<T> {
        let (mut bins, ones) = (Bins::default(), vec![T::ONE; self.responses.len()]);
        let Binned { bins: places, deltas, .. } =
            bins.place(PowerFamily::BoxCox, &T::widen((&self.responses[..]).into()));
        let series = |factors: &[T]| -> Vec<Series<T>> {
            let (mut sums, powers) = (vec![Running::default(); bins.centres.len()], Powers::new());
            for ((&bin, &delta), &factor) in places.iter().zip(&deltas).zip(&*self.weighted(factors)) {
                sums[bin as usize].add(factor, &powers.of(delta));
            }
            sums.iter().map(Running::terms).collect()
        };
        let highest = (1..ORDER).fold(deltas.clone(), |power, _| product(&power, &deltas));
        let own = series(&ones).into_iter().zip(series(&highest)).map(<[_; 2]>::from).collect();
        let mut sums = BinSums { centres: bins.centres.clone(), own, ..BinSums::default() };
        for column in std::iter::once(&ones[..]).chain(self.columns.chunks_exact(ones.len())) {
            sums.push_column((0..).zip(series(column)));
        }
        // There is no offset.
        sums.push_column(std::iter::empty());
        sums
    }
}

impl<T: Real> PowerSums<T> {
    pub fn bins(&self) -> Cow<'_, BinSums<T>> {
        match self {
            Self::Bins(bins) => Cow::Borrowed(bins),
            Self::Rows(rows) => Cow::Owned(rows.binned()),
        }
    }

    /// The responses that each power is worked out at.
    pub fn centres(&self) -> &[f64] {
        match self {
            Self::Bins(bins) => &bins.centres,
            Self::Rows(rows) => &rows.responses,
        }
    }
}

impl<T: Real> From<BinSums<T>> for PowerSums<T> {
    fn from(bins: BinSums<T>) -> Self {
        Self::Bins(bins)
    }
}

impl<T: Real> Serialize for PowerSums<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.bins().serialize(serializer)
    }
}
