//! Which levels are compared, where, and their rows of the model matrix.

use std::collections::BTreeMap;

use super::Adjust;
use crate::data::{Block, Column, MISSING};
use crate::design::{Coded, Design, Layout, Node, Selection, unseen_level};
use crate::effects::{check_level, example_row};
use crate::fit::Regression;
use crate::numeric::kernels::map;
use crate::numeric::{Dd, Real};
use crate::predict::{Point, column_at_level, column_for};
use crate::{Error, Result, limits, words};

/// The levels to compare. With none named, each factor takes its turn.
///
/// ```
/// let levels = unbend::Levels { of: vec!["dose".into()], within: vec!["sex".into()], ..Default::default() };
/// assert_eq!(levels.adjust, unbend::Adjust::Tukey);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Levels {
    /// The factors whose levels, or combinations of levels, are compared.
    pub of: Vec<String>,
    /// Factors in each of whose levels the comparison is made anew.
    pub within: Vec<String>,
    /// Values to hold other predictors at, in place of their averages. The comparison is made at each point.
    pub at: Vec<Point>,
    /// How the pairs allow for their number.
    pub adjust: Adjust,
}

/// What the formula calls a factor: its column, if it is a plain one.
pub fn name_of(design: &Design, variable: usize) -> String {
    match design.variables[variable].factor().map(|factor| &factor.of) {
        Some(Node::Column(input)) => design.input_names[*input].spoken(),
        _ => design.variables[variable].label.to_string(),
    }
}

/// The variables that are factors.
/// The factor that a user names by its column, or as the formula writes it.
pub fn factor_named(design: &Design, selection: &Selection, name: &str) -> Result<usize> {
    let squeezed = |text: &str| text.replace(' ', "");
    let is_written = |&variable: &usize| {
        let label = &design.variables[variable].label;
        [label, label.bare(), label.bare().subject()].iter().any(|own| squeezed(&own.to_string()) == squeezed(name))
    };
    if let Some(variable) = design.factors().find(is_written) {
        return Ok(variable);
    }
    let (input, all) = (selection.find(name)?, words::list(design.factors().map(|variable| name_of(design, variable))));
    let name = &selection.inputs[input].name;
    match design
        .factors()
        .filter(|&variable| design.variables[variable].inputs.iter().any(|&own| selection.inputs[own].name == *name))
        .collect::<Vec<_>>()[..]
    {
        [only] => Ok(only),
        [] if Some(input) == selection.by => Err(Error::new(format!("each level of {name} has a model of its own"))
            .with_hint(format!("to compare them, put {name} in the formula and leave --by out"))),
        [] if design.predictors().contains(&input) => {
            Err(Error::new(format!("{name} is fitted as a number, so it has no levels"))
                .with_hint(format!("write factor({name}) in the formula, or see `effects`")))
        }
        [] => {
            Err(Error::new(format!("{name} is not a factor of the model")).with_hint(format!("its factors are {all}")))
        }
        _ => {
            Err(Error::new(format!("{name} is in several factors"))
                .with_hint(format!("name one as it is written: {all}")))
        }
    }
}

/// The levels of some factors in each of their combinations, with the first varying fastest.
pub fn combinations(layout: &Layout, factors: &[usize]) -> Result<Vec<Vec<usize>>> {
    let count = factors.iter().map(|&factor| layout.levels[factor].len()).fold(1, usize::saturating_mul);
    if count > limits::POINTS {
        return Err(Error::new(format!(
            "the factors have more than the limit of {} combinations",
            words::count(limits::POINTS as u64)
        )));
    }
    let levels = |mut cell: usize| {
        factors
            .iter()
            .map(|&factor| {
                let (size, rest) = (layout.levels[factor].len(), cell);
                cell /= size;
                rest % size
            })
            .collect()
    };
    Ok((0..count).map(levels).collect())
}

/// The cells of one family.
pub struct Cells {
    pub block: Block<'static>,
    /// The inputs whose values in the block were asked for. Any other factor is averaged over.
    fixed: Vec<usize>,
    /// Each cell's level of the factors that are set, by their labels.
    levels: BTreeMap<String, Vec<String>>,
}

impl Cells {
    /// The cells that have these `levels` of some `factors`, at a `point`, with the other numeric inputs at their
    /// `means`.
    pub fn new(
        regression: &Regression,
        selection: &Selection,
        (factors, levels): (&[usize], &[Vec<usize>]),
        point: &Point,
        means: &[f64],
    ) -> Result<Self> {
        let Regression { design, layout, .. } = regression;
        let (mut row, mut fixed) = (example_row(regression, selection), Vec::new());
        let predictors = design.all_predictors();
        (0..row.columns.len())
            .filter(|input| !predictors.contains(input))
            .for_each(|input| row.columns[input] = Column::Absent);
        for (input, value) in point.bound(selection)?.into_iter().filter(|(input, _)| Some(*input) != selection.by) {
            let name = &selection.inputs[input].name;
            if factors.iter().any(|&factor| design.variables[factor].inputs.contains(&input)) {
                return Err(Error::new(format!(
                    "the levels of {name} are compared, so it cannot also be held at a value"
                )));
            }
            if !predictors.contains(&input) && design.weights.iter().all(|own| !own.inputs.contains(&input)) {
                return Err(Error::new(format!("{name} is not a predictor in the model")));
            }
            row.columns[input] = column_for(&selection.inputs[input], value, 1)?;
            check_level(regression, selection, input, &row.columns[input])?;
            fixed.push(input);
        }
        let mut cells = Self { block: row.gather(&vec![0; levels.len()]), fixed, levels: BTreeMap::new() };
        for (place, &factor) in factors.iter().enumerate() {
            let labels: Vec<_> = levels.iter().map(|own| layout.levels[factor].labels()[own[place]].clone()).collect();
            if let Some(Node::Column(input)) = design.variables[factor].factor().map(|own| &own.of) {
                let columns = labels
                    .iter()
                    .map(|label| column_at_level(&selection.inputs[*input], label))
                    .collect::<Result<Vec<_>>>()?;
                cells.block.columns[*input] = Column::concatenate(columns.iter());
                cells.fixed.push(*input);
            }
            cells.levels.insert(design.variables[factor].label.to_string(), labels);
        }
        for input in cells.at_means(design) {
            let own = &selection.inputs[input];
            let mean = means.get(input).filter(|_| own.want.is_numeric()).ok_or_else(|| {
                let reason = if own.want.is_numeric() {
                    "the model was saved without its mean"
                } else {
                    "it enters through arithmetic, and has no mean"
                };
                Error::new(format!("{} needs a value: {reason}", own.name))
                    .with_hint(format!("give one, as in --at \"{}=...\"", own.name))
            })?;
            cells.block.columns[input] = Column::Numbers(vec![*mean; levels.len()].into());
        }
        Ok(cells)
    }

    /// The inputs that are at their means.
    pub fn at_means(&self, design: &Design) -> Vec<usize> {
        let numeric = design.all_variables().chain(&design.offsets).filter(|own| own.factor().is_none());
        let read: Vec<_> = numeric.flat_map(|own| own.inputs.iter().copied()).collect();
        design
            .all_predictors()
            .into_iter()
            .filter(|input| read.contains(input) && !self.fixed.contains(input))
            .collect()
    }

    /// Whether a factor's levels are averaged over.
    pub fn is_averaged(&self, design: &Design, factor: usize) -> bool {
        let own = &design.variables[factor];
        !self.levels.contains_key(&own.label.to_string()) && !own.inputs.iter().all(|input| self.fixed.contains(input))
    }

    /// The cells' rows of a model matrix, each the equal average of those of the other factors' levels, and their
    /// offsets.
    pub fn coded(&self, design: &Design, layout: &Layout, shift: &[f64]) -> Result<(Coded<Dd>, Option<Vec<Dd>>)> {
        /// The most entries that those rows may have.
        const ENTRIES: usize = 20_000_000;
        let (rows, length) = (design.rows::<Dd>(&self.block, true).map_err(Error::without_row)?, self.block.len());
        let mut set = vec![Vec::new(); design.variables.len()];
        for factor in design.factors().filter(|&factor| !self.is_averaged(design, factor)) {
            let (label, known) = (&design.variables[factor].label, &layout.levels[factor]);
            let column = self
                .levels
                .get(&label.to_string())
                .map_or(rows.factors[factor].clone(), |labels| Column::text(labels.iter().map(Some)));
            set[factor] = known.find_column(&column);
            if let Some(cell) = set[factor].iter().position(|&code| code == MISSING) {
                return Err(unseen_level(label, &column.level(cell).unwrap_or_default(), known.labels()));
            }
        }
        let ones = vec![Dd::ONE; length];
        let mut coded = Coded {
            rows: length,
            dense: design.intercept.then(|| (0, ones.clone())).into_iter().collect(),
            sparse: Vec::new(),
            levels: Vec::new(),
        };
        for (values, place) in rows.monomials.iter().zip(&layout.monomials) {
            let values = values.as_deref().unwrap_or(&ones);
            if place.factors.is_empty() {
                coded.dense.push((place.first, map(values, |value| value - Dd::of(shift[place.first]))));
                continue;
            }
            let averaged: Vec<_> =
                place.factors.iter().map(|stride| stride.variable).filter(|&factor| set[factor].is_empty()).collect();
            let all = combinations(layout, &averaged)?;
            if (coded.sparse.len() + all.len()) * length > ENTRIES {
                return Err(Error::new(format!(
                    "the levels that are compared, times those that are averaged over, exceed the limit of {}",
                    words::count(ENTRIES as u64)
                )));
            }
            let shares = map(values, |value| value / Dd::of(all.len() as f64));
            for levels in all {
                let level = |factor: usize, cell: usize| {
                    averaged
                        .iter()
                        .position(|&own| own == factor)
                        .map_or_else(|| set[factor][cell] as usize, |place| levels[place])
                };
                let column =
                    |cell: usize| place.column(|factor| level(factor, cell)).map_or(MISSING, |column| column as u32);
                coded.sparse.push(((0..length).map(column).collect(), shares.clone()));
            }
        }
        Ok((coded, rows.offset.map(std::borrow::Cow::into_owned)))
    }
}
