//! Compiling comparisons, which are of values: dates as dates, ordered levels by rank, and whole numbers exactly.

use super::expression::Compiler;
use super::node::compare;
use super::{Node, Rules};
use crate::data::{Field, Kind, LONG, Moment, Storage, Tidying, Want, level_of};
use crate::formula::Operator::{self, AtLeast, AtMost, Equal, Greater, In, Less, Or, Unequal};
use crate::formula::{Expr, Syntax};
use crate::{Result, words};

/// The values that a comparison is with: those in `c(...)` after `%in%`, or else just one.
fn members(operator: Operator, expr: &Expr) -> Vec<&Expr> {
    match expr.call_to(&["c"]) {
        Some(arguments) if operator == In => arguments.iter().map(|argument| &argument.value).collect(),
        _ => vec![expr],
    }
}

fn quoted_text(expr: &Expr) -> Option<&str> {
    if let Syntax::Text(text) = &expr.bare().kind { Some(text) } else { None }
}

/// The test that holds where any of `tests` does. It is a balanced tree, so that a long list is not a deep one.
fn any_of(mut tests: Vec<Node>) -> Node {
    match tests.len() {
        0 | 1 => tests.pop().unwrap_or(Node::Constant(0.0)),
        count => {
            let later = tests.split_off(count / 2);
            Node::binary(Or, any_of(tests), any_of(later))
        }
    }
}

impl Compiler<'_> {
    pub(super) fn comparison(&mut self, operator: Operator, left: &Expr, right: &Expr) -> Result<Node> {
        if left.names().is_empty() && !right.names().is_empty() && operator != In {
            let mirrored = [(Less, Greater), (Greater, Less), (AtMost, AtLeast), (AtLeast, AtMost)];
            return self.comparison(
                mirrored.iter().find(|pair| pair.0 == operator).map_or(operator, |pair| pair.1),
                right,
                left,
            );
        }
        let values = members(operator, right);
        if left.call_to(&["lower"]).is_some() {
            let input = self.lowered(left)?;
            return self.text_test(input, operator, &values);
        }
        let Syntax::Name(name) = &left.bare().kind else { return self.numeric_test(operator, left, right) };
        let (field, is_first) = (self.field(name)?.1, self.rules == Rules::First);
        let is_equality = matches!(operator, Equal | Unequal | In);
        let has_text = values.iter().any(|value| quoted_text(value).is_some());
        let are_dates = values.iter().all(|value| quoted_text(value).is_some_and(Moment::is_written_in));
        let long = |value: &&Expr| {
            self.numeral(value)
                .is_some_and(|digits| digits.parse::<i128>().is_ok_and(|whole| whole.unsigned_abs() >= LONG as u128))
        };
        match (field.kind, &field.storage) {
            (Kind::Date, _) => self.date_test(operator, left, &values),
            (_, Storage::Elapsed { .. }) if are_dates => self.date_test(operator, left, &values),
            (Kind::Text, _) if are_dates && !is_first && field.order.is_empty() => {
                self.date_test(operator, left, &values)
            }
            (Kind::Text, _) if self.column_kind(right)? == Some(Kind::Date) => self.date_test(operator, left, &values),
            (Kind::Text, _) if matches!(operator, Equal | Unequal) && self.column_kind(right)? == Some(Kind::Text) => {
                let same = Node::SameText(self.input(name, Want::Text)?, self.input(right.names()[0], Want::Text)?);
                Ok(if operator == Equal { same } else { Node::Not(Box::new(same)) })
            }
            (Kind::Text, Storage::Labelled(_)) if !has_text || is_equality && !is_first => {
                self.code_test(name, &field, operator, &values)
            }
            (Kind::Number, Storage::Labelled(_) | Storage::Annotated(_)) if has_text && !is_first => {
                self.code_test(name, &field, operator, &values)
            }
            (Kind::Text, _) if !is_equality && !is_first && !field.order.is_empty() => {
                self.rank_test(name, &field, operator, right)
            }
            (Kind::Text, _) if !has_text && !is_first => self.numeral_test(name, operator, &values),
            (Kind::Number, _) if !is_first && values.iter().any(long) => self.numeral_test(name, operator, &values),
            (Kind::Number, _) if !is_first && has_text && is_equality => {
                let input = self.levels(name, true)?;
                self.text_test(input, operator, &values)
            }
            (Kind::Text | Kind::Boolean, _) if field.kind == Kind::Text || has_text => {
                let input = self.levels(name, field.kind == Kind::Text && !is_first && !self.required)?;
                self.text_test(input, operator, &values)
            }
            _ => self.numeric_test(operator, left, right),
        }
    }

    /// The digits of a constant that is a number, in quotes or not. A long one has more than its value holds.
    fn numeral(&self, expr: &Expr) -> Option<String> {
        match &expr.bare().kind {
            Syntax::Number(_) => self.text.get(expr.bare().span.clone()).map(str::to_owned),
            Syntax::Negate(inner) => self.numeral(inner).map(|digits| format!("-{digits}")),
            Syntax::Text(text) => text.trim().parse::<f64>().is_ok().then(|| text.trim().to_owned()),
            _ => None,
        }
    }

    fn numeric_test(&mut self, operator: Operator, left: &Expr, right: &Expr) -> Result<Node> {
        let left = self.discrete_number(left)?;
        let column = if let Node::Column(input) = left { Some(self.inputs[input].clone()) } else { None };
        // Beside 32-bit numbers, a constant stands for the nearest of them, as that is read.
        let held = |value: f64| match column.as_ref().filter(|own| own.field.storage == Storage::Single) {
            Some(own) if own.is_discrete => own.field.as_level(value),
            Some(_) => f64::from(value as f32),
            None => value,
        };
        if operator == In {
            return Ok(Node::Among(
                Box::new(left),
                self.numbers(&members(operator, right))?.into_iter().map(held).collect(),
            ));
        }
        let right = self.discrete_number(right)?;
        Ok(Node::binary(operator, left, right.constant().map_or(right, |value| Node::Constant(held(value)))))
    }

    /// Each value, where `from:to` stands for its whole steps.
    fn numbers(&mut self, values: &[&Expr]) -> Result<Vec<f64>> {
        let mut numbers = Vec::new();
        for &expr in values {
            let Syntax::Binary(Operator::Colon, from, to) = &expr.bare().kind else {
                numbers.push(self.constant(expr)?);
                continue;
            };
            let (from, to) = (self.constant(from)?, self.constant(to)?);
            if (to - from).abs() >= 10_000.0 {
                return Err(self
                    .error(expr, "this sequence is longer than the limit of 10,000")
                    .with_hint("compare with >= and <="));
            }
            numbers.extend((0..=(to - from).abs() as u32).map(|step| from + f64::from(step).copysign(to - from)));
        }
        Ok(numbers)
    }

    fn text_test(&mut self, input: usize, operator: Operator, values: &[&Expr]) -> Result<Node> {
        let mut texts = values.iter().map(|value| self.label(value)).collect::<Result<Vec<_>>>()?;
        let input_of = &self.inputs[input];
        // A level that is a number has its shortest spelling, unless the column is read as it is written.
        let is_number = input_of.field.kind == Kind::Number && input_of.want != Want::Spellings;
        let tidying = if input_of.tidying == Tidying::Case { Tidying::Form } else { input_of.tidying };
        for text in &mut texts {
            let number = text.trim().parse::<f64>().ok().filter(|_| is_number);
            let level = |number| {
                input_of.field.label_of(number).map_or_else(|| level_of(input_of.field.as_level(number)), str::to_owned)
            };
            *text = number.map_or_else(|| tidying.apply(text).into_owned(), level);
        }
        texts.sort();
        Ok(Node::TextTest(input, operator, texts))
    }

    fn numeral_test(&mut self, name: &str, operator: Operator, values: &[&Expr]) -> Result<Node> {
        let (input, mut tests) = (self.levels(name, true)?, Vec::new());
        for &value in values {
            let numerals = match (self.numeral(value), &value.bare().kind) {
                (Some(numeral), _) => vec![numeral],
                (None, Syntax::Text(_) | Syntax::Boolean(_) | Syntax::Name(_)) => {
                    tests.push(self.text_test(input, operator, &[value])?);
                    continue;
                }
                (None, _) => self.numbers(&[value])?.into_iter().map(level_of).collect(),
            };
            let operator = if operator == In { Equal } else { operator };
            tests.extend(numerals.into_iter().map(|numeral| Node::NumeralTest(input, operator, numeral)));
        }
        Ok(any_of(tests))
    }

    /// Whether a column has one of the levels whose places in its order are `chosen`.
    fn level_test(&mut self, name: &str, field: &Field, chosen: impl Fn(usize) -> bool) -> Result<Node> {
        let mut levels: Vec<_> =
            (0..field.order.len()).filter(|&place| chosen(place)).map(|place| field.order[place].clone()).collect();
        levels.sort();
        Ok(Node::TextTest(self.levels(name, false)?, In, levels))
    }

    fn rank_test(&mut self, name: &str, field: &Field, operator: Operator, value: &Expr) -> Result<Node> {
        let level = self.label(value)?;
        let Some(rank) = field.order.iter().position(|own| *own == self.rules.tidying().apply(&level)) else {
            let hint = format!("its levels, in order, are {}", words::list(&field.order));
            return Err(self.error(value, format!("{name} has no such level to compare with")).with_hint(hint));
        };
        self.level_test(name, field, |place| compare(operator, &place, &rank))
    }

    /// A comparison of a labelled column's codes. Each value is a code or a label, which several codes may share.
    fn code_test(&mut self, name: &str, field: &Field, operator: Operator, values: &[&Expr]) -> Result<Node> {
        let (labelled, mut codes) = (field.labelled_codes(), Vec::new());
        for &value in values {
            let text = quoted_text(value).map(|text| self.rules.tidying().apply(text));
            let is_meant = |(code, label): &&(f64, &str)| {
                text.as_ref()
                    .is_some_and(|text| label.trim() == text || *label == format!("{text} ({})", level_of(*code)))
            };
            let named: Vec<_> = labelled.iter().filter(is_meant).map(|(code, _)| *code).collect();
            if named.is_empty() && text.is_some_and(|text| text.parse::<f64>().is_err()) {
                let hint = format!("its labels are {}", words::list(labelled.iter().map(|(_, label)| label)));
                return Err(self.error(value, format!("{name} has no such label")).with_hint(hint));
            }
            codes.extend(if named.is_empty() { self.numbers(&[value])? } else { named });
        }
        let among = if operator == Unequal { Equal } else { operator };
        let test = if field.kind == Kind::Text {
            self.level_test(name, field, |place| {
                labelled.get(place).is_some_and(|(own, _)| codes.iter().any(|code| compare(among, own, code)))
            })?
        } else {
            let (column, among) =
                (Node::Column(self.input(name, Want::Numbers)?), if among == In { Equal } else { among });
            any_of(codes.into_iter().map(|code| Node::binary(among, column.clone(), Node::Constant(code))).collect())
        };
        Ok(if operator == Unequal { Node::Not(Box::new(test)) } else { test })
    }

    /// A date without an offset from UTC is compared with the column's own clock, and anything else as an instant.
    fn date_test(&mut self, operator: Operator, left: &Expr, values: &[&Expr]) -> Result<Node> {
        let test = |value: &&Expr| {
            let is_instant = matches!(value.bare().kind, Syntax::Name(_)) || self.date(value)?.offset.is_some();
            let want = if is_instant { Want::Instants } else { Want::Days };
            Ok(Node::binary(
                if operator == In { Equal } else { operator },
                self.days(left, want)?,
                self.days(value, want)?,
            ))
        };
        values.iter().map(test).collect::<Result<_>>().map(any_of)
    }
}
