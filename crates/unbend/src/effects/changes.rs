//! Which changes to report: those asked for, or a natural one for each predictor.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::data::{Block, Column, Kind, Want};
use crate::design::{Node, Selection, unseen_level};
use crate::fit::Regression;
use crate::numeric::Extent;
use crate::numeric::kernels::{extent, map};
use crate::predict::{Point, column_at_level, column_for};
use crate::{Error, Result, words};

/// The changes whose effects are wanted. With none, each predictor gets a natural one.
///
/// ```
/// let changes = unbend::Changes { times: vec![("dose".into(), 2.0)], ..Default::default() };
/// assert!(changes.plus.is_empty());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Amounts to add to predictors.
    pub plus: Vec<(String, f64)>,
    /// Factors to multiply predictors by.
    pub times: Vec<(String, f64)>,
    /// Values to hold predictors at. Each change is reported at each point; other predictors keep their observed
    /// values.
    pub at: Vec<Point>,
    /// The predictors whose effects are wanted. With none, all of them are.
    pub of: Vec<String>,
    /// Whether the effects are on the mean, and not on the median.
    pub mean: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Move {
    Plus(f64),
    Times(f64),
    /// From the first level to the second, each with a one-row column that holds it.
    Levels([(String, Column<'static>); 2]),
}

/// A point at which changes are made.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setting {
    pub label: String,
    /// Each held input with a one-row column of its value.
    pub held: Vec<(usize, Column<'static>)>,
}

/// A setting, and each change to make there with its input.
type Planned = (Setting, Vec<(usize, Move)>);

/// `block` with the one value of `column` in every row of an input.
fn filled<'a>(mut block: Block<'a>, input: usize, column: &Column<'_>) -> Block<'a> {
    block.columns[input] = column.gather(&vec![0; block.len()]);
    block
}

impl Move {
    /// The numbers that this change makes of `values`. A change of level makes none.
    fn applied_to(&self, values: &[f64]) -> Vec<f64> {
        match *self {
            Self::Plus(by) => map(values, |value| value + by),
            Self::Times(by) => map(values, |value| value * by),
            Self::Levels(_) => Vec::new(),
        }
    }

    /// The rows of `block` before and after this change in `input`.
    pub fn sides<'a>(&self, block: &'a Block<'_>, input: usize) -> [Block<'a>; 2] {
        if let Self::Levels(levels) = self {
            return levels.each_ref().map(|(_, level)| filled(block.borrowed(), input, level));
        }
        let mut after = block.borrowed();
        after.columns[input] = Column::Numbers(self.applied_to(block.columns[input].numbers()).into());
        [block.borrowed(), after]
    }
}

impl Setting {
    /// The rows of `block` with the held inputs at their values.
    pub fn applied_to<'a>(&self, block: &'a Block<'_>) -> Block<'a> {
        self.held.iter().fold(block.borrowed(), |block, (input, column)| filled(block, *input, column))
    }
}

/// One group among all of them.
#[derive(Clone, Copy)]
pub struct Among<'a> {
    pub label: &'a str,
    /// Each input's range over all the groups. It sets the natural steps, so that the groups' effects can be compared.
    pub ranges: &'a [Extent],
}

/// The changes to make in one group.
pub fn plan(
    regression: &Regression,
    Among { label: group, ranges }: Among<'_>,
    selection: &Selection,
    changes: &Changes,
    notes: &mut Vec<String>,
) -> Result<Vec<Planned>> {
    // The spread moves the mean of a transformed response, but not its median.
    let moves_with_spread = changes.mean && regression.centre() == "median";
    let predictors =
        if moves_with_spread { regression.design.all_predictors() } else { regression.design.predictors() };
    let predictor = |name: &str| match selection.find(name)? {
        input if predictors.contains(&input) => Ok(input),
        _ => Err(Error::new(format!("{name} is not a predictor in the model"))),
    };
    let asked = changes
        .plus
        .iter()
        .map(|(name, by)| (name, *by, Move::Plus(*by)))
        .chain(changes.times.iter().map(|(name, by)| (name, *by, Move::Times(*by))));
    let asked = asked.map(|(name, by, step)| match predictor(name)? {
        input if levels(regression, selection, input).is_some() => {
            Err(Error::new(format!("{name} is a factor, so it cannot be added to or multiplied"))
                .with_hint("without --plus and --times, its levels are compared"))
        }
        _ if !by.is_finite() => Err(Error::new(format!("the change in {name} must be a finite number"))),
        input => Ok((input, step)),
    });
    let mut steps = asked.collect::<Result<Vec<_>>>()?;
    let named = changes.of.iter().map(|name| predictor(name)).collect::<Result<Vec<_>>>()?;
    if let Some((input, _)) = steps.iter().find(|(input, _)| !named.is_empty() && !named.contains(input)) {
        let name = &selection.inputs[*input].name;
        return Err(Error::new(format!("a change in {name} is asked for, but --of leaves {name} out"))
            .with_hint("name it there too"));
    }
    // An exposure has no effect to report: the mean is proportional to it by assumption.
    let is_natural = |input: &usize| {
        regression.glm.is_none() || regression.design.variables.iter().any(|own| own.inputs.contains(input))
    };
    for input in if named.is_empty() && steps.is_empty() {
        predictors.iter().copied().filter(is_natural).collect()
    } else {
        named
    } {
        if steps.iter().any(|(own, _)| *own == input) {
            continue;
        }
        steps.extend(
            natural_steps(regression, selection, input, ranges[input], notes)?.into_iter().map(|step| (input, step)),
        );
    }
    let setting = |point: &Point| {
        let mut held = Vec::new();
        for (input, value) in point.bound(selection)? {
            let column = column_for(&selection.inputs[input], value, 1)?;
            if Some(input) != selection.by {
                check_level(regression, selection, input, &column)?;
                held.push((predictor(&selection.inputs[input].name)?, column));
            } else if column.level(0).as_deref() != Some(group) {
                return Ok(None);
            }
        }
        let is_free = |(input, step): &&(usize, Move)| {
            !matches!(step, Move::Levels(_)) || held.iter().all(|(other, _)| other != input)
        };
        let free = steps.iter().filter(is_free).cloned().collect();
        Ok(Some((Setting { label: point.to_string(), held }, free)))
    };
    let anywhere = [Point::new()];
    let points = if changes.at.is_empty() { &anywhere } else { &changes.at[..] };
    let settings = points.iter().map(setting).filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
    if settings.is_empty() {
        return Err(Error::new(format!("no point names the group {}", words::quoted(group))));
    }
    notes.extend(extrapolation_note(regression, selection, &settings));
    Ok(settings)
}

pub fn check_level(regression: &Regression, selection: &Selection, input: usize, value: &Column<'_>) -> Result<()> {
    match levels(regression, selection, input).zip(value.level(0)) {
        Some((known, level)) if !known.is_empty() && !known.contains(&level) => {
            Err(unseen_level(&selection.inputs[input].name, &level, &known))
        }
        _ => Ok(()),
    }
}

/// Names the predictors that are held, or that a change takes every row to, outside their fitted ranges.
fn extrapolation_note(regression: &Regression, selection: &Selection, settings: &[Planned]) -> Option<String> {
    let fitted = &regression.totals.inputs;
    let mut beyond = BTreeSet::new();
    for (setting, steps) in settings {
        let mut spans = fitted.clone();
        for (input, column) in &setting.held {
            spans[*input] = extent(column.numbers());
        }
        let moved = steps.iter().map(|(input, step)| {
            let ends = [spans[*input].low, spans[*input].high];
            (*input, extent(&step.applied_to(&ends)))
        });
        for (input, span) in spans.iter().copied().enumerate().chain(moved) {
            let is_apart = span.low > fitted[input].high || span.high < fitted[input].low;
            beyond.extend((is_apart && !span.is_empty() && !fitted[input].is_empty()).then_some(input));
        }
    }
    let described = |&input: &usize| {
        format!(
            "{} ({})",
            selection.inputs[input].name,
            words::range([fitted[input].low, fitted[input].high].map(Some), 4)
        )
    };
    let ranges = words::list(beyond.iter().map(described));
    (!beyond.is_empty())
        .then(|| format!("An effect reaches beyond the fitted range of {ranges}, where the model is untested."))
}

/// The levels of `input`, if it is a factor in the model.
pub fn levels(regression: &Regression, selection: &Selection, input: usize) -> Option<Vec<String>> {
    let is_own =
        |variable: &crate::design::Variable| variable.factor().is_some_and(|factor| factor.of == Node::Column(input));
    let spread = regression.design.spread.iter().map(|spread| (&spread.design, &spread.layout));
    let mut parts = std::iter::once((&regression.design, &regression.layout)).chain(spread);
    match parts.find_map(|(design, layout)| Some(&layout.levels[design.variables.iter().position(is_own)?])) {
        Some(levels) => Some(levels.labels().to_vec()),
        None if selection.inputs[input].field.kind == Kind::Boolean => Some(vec!["FALSE".into(), "TRUE".into()]),
        None => (!selection.inputs[input].want.is_numeric()).then(Vec::new),
    }
}

fn natural_steps(
    regression: &Regression,
    selection: &Selection,
    input: usize,
    whole: Extent,
    notes: &mut Vec<String>,
) -> Result<Vec<Move>> {
    const MOST_LEVELS: usize = 100;
    let (own, range) = (&selection.inputs[input], regression.totals.inputs[input]);
    let pair = |from: &String, to: &String| {
        Ok(Move::Levels([(from.clone(), column_at_level(own, from)?), (to.clone(), column_at_level(own, to)?)]))
    };
    if let Some(levels) = levels(regression, selection, input) {
        if levels.len() > MOST_LEVELS + 1 {
            notes.push(format!(
                "{} has {} levels; the first {MOST_LEVELS} are compared with the baseline, and `fit` has the rest.",
                own.name,
                words::count(levels.len() as u64)
            ));
        } else if levels.is_empty() {
            notes.push(format!(
                "{} enters only through comparisons, so it has no natural change; its coefficients give its effect.",
                own.name
            ));
        }
        return levels.iter().skip(1).take(MOST_LEVELS).map(|level| pair(&levels[0], level)).collect();
    }
    fn is_logged(node: &Node, input: usize) -> bool {
        let logs = node.logged().is_some() || matches!(node, Node::Power(..));
        node.children().into_iter().any(|child| (logs && *child == Node::Column(input)) || is_logged(child, input))
    }
    let design = &regression.design;
    let mut nodes =
        design.variables.iter().chain(&design.offsets).flat_map(|variable| variable.columns()).map(|(_, node)| node);
    fn is_calendar(node: &Node, input: usize) -> bool {
        matches!(node, Node::Year(_) | Node::Month(_)) && node.inputs().contains(&input)
            || node.children().into_iter().any(|child| is_calendar(child, input))
    }
    let factors = design.variables.iter().filter_map(|variable| Some(&variable.factor()?.of));
    if nodes.clone().chain(factors).any(|node| is_calendar(node, input)) {
        notes.push(format!(
            "{} enters through its year or its month, so it has no natural change; its coefficients give its effect.",
            own.name
        ));
        return Ok(Vec::new());
    }
    Ok(match range.width() {
        0.0 => Vec::new(),
        _ if whole.low > 0.0 && nodes.any(|node| is_logged(node, input)) => {
            vec![Move::Times(if whole.high >= 4.0 * whole.low { 2.0 } else { 1.1 })]
        }
        1.0 if range == whole && own.want != Want::Days && is_two_valued(regression, input) => {
            vec![pair(&range.low.to_string(), &range.high.to_string())?]
        }
        _ => vec![Move::Plus(whole.round_step())],
    })
}

/// Whether the input takes only the ends of its range, as it must if its variance is the greatest that its mean allows.
fn is_two_valued(regression: &Regression, input: usize) -> bool {
    let Regression { design, layout, information, totals, .. } = regression;
    let is_own = |monomial: &&usize| match design.monomials[**monomial].product[..] {
        [(variable, column)] => design.variables[variable].columns()[column].1 == Node::Column(input),
        _ => false,
    };
    design.dense.iter().find(is_own).is_some_and(|&monomial| {
        let column = layout.monomials[monomial].first;
        let (mean, squares) = information.column_spread(column);
        let (mean, range) = (mean + information.shift()[column], totals.inputs[input]);
        squares / information.weight() >= (1.0 - 1e-9) * (range.high - mean) * (mean - range.low)
    })
}

pub fn is_stated(setting: &Setting, input: usize) -> bool {
    setting.held.iter().any(|(held, _)| *held == input)
}
