//! From tokens to expressions, with R's precedence.

use std::ops::Range;

use super::lexer::{Token, tokenise};
use super::{Argument, Expr, Operator, Syntax};
use crate::numeric::LONG;
use crate::{Error, Result, limits};

const NOT: u8 = 3;
const SUM: u8 = 5;
const SIGN: u8 = 9;

fn precedence(operator: Operator) -> u8 {
    match operator {
        Operator::Or => 1,
        Operator::And => 2,
        Operator::Times | Operator::Over => 6,
        Operator::In => 7,
        Operator::Colon => 8,
        Operator::Power => 10,
        _ => 4,
    }
}

/// The two sides of a formula.
pub fn parse_formula(text: &str) -> Result<(Expr, Expr)> {
    let mut parser = Parser { text, tokens: tokenise(text)?, next: 0 };
    if parser.peek() == &Token::Symbol('~') || !text.contains('~') {
        return Err(parser
            .error("a formula needs a response, then ~, then the predictors")
            .with_hint("for example: boxcox(y) ~ x + z"));
    }
    let left = parser.expression(0, 0)?;
    parser.expect(Token::Symbol('~'), "~")?;
    let right = parser.expression(0, 0)?;
    parser.expect(Token::End, "an operator")?;
    Ok((left, right))
}

pub fn parse_expression(text: &str) -> Result<Expr> {
    let mut parser = Parser { text, tokens: tokenise(text)?, next: 0 };
    let expression = parser.expression(0, 0)?;
    parser.expect(Token::End, "an operator")?;
    Ok(expression)
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token, Range<usize>)>,
    next: usize,
}

impl Parser<'_> {
    fn peek(&self) -> &Token {
        &self.tokens[self.next].0
    }

    fn take(&mut self, symbol: char) -> bool {
        let found = self.peek() == &Token::Symbol(symbol);
        self.next += usize::from(found);
        found
    }

    fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).pointing_at(self.text, &self.tokens[self.next].1)
    }

    fn expect(&mut self, token: Token, described: &str) -> Result<()> {
        if *self.peek() == token {
            self.next += usize::from(token != Token::End);
            return Ok(());
        }
        let error = self.error(format!("expected {described} here"));
        Err(match self.peek() {
            Token::End => error.with_hint(format!("add the closing {described}")),
            Token::Symbol('=') => error.with_hint("write == to compare"),
            Token::Symbol(')') => self.error("this ) closes nothing"),
            Token::Symbol(',') => error.with_hint("join terms with +"),
            Token::Symbol('~') => self.error("a formula has only one ~"),
            _ => error.with_hint("join terms with +, and put a name that holds spaces in back quotes: `net weight`"),
        })
    }

    /// An expression whose operators all bind at least as tightly as `least`.
    fn expression(&mut self, least: u8, mut depth: usize) -> Result<Expr> {
        let mut left = self.operand(depth)?;
        loop {
            left = match *self.peek() {
                Token::Symbol('+' | '-') if least <= SUM => self.sum(left, depth)?,
                Token::Operator(operator) if precedence(operator) >= least => {
                    self.next += 1;
                    depth += 1;
                    let right = if operator == Operator::Power { SIGN } else { precedence(operator) + 1 };
                    let mut sides = [left, self.expression(right, depth)?];
                    if matches!(operator, Operator::Equal | Operator::Unequal | Operator::In) {
                        sides.iter_mut().for_each(|side| self.keep_digits(side));
                    }
                    let [left, right] = sides;
                    Expr::binary(operator, left, right)
                }
                _ => return Ok(left),
            };
        }
    }

    /// Quotes a whole number that is too long for an `f64`, since an edited formula has no text to find its digits in.
    fn keep_digits(&self, expr: &mut Expr) {
        let written = &self.text[expr.span.clone()];
        match &mut expr.kind {
            Syntax::Number(value) if *value >= LONG && written.bytes().all(|byte| byte.is_ascii_digit()) => {
                expr.kind = Syntax::Text(written.to_owned())
            }
            Syntax::Call(name, members) if name == "c" => {
                members.iter_mut().for_each(|own| self.keep_digits(&mut own.value))
            }
            _ => {}
        }
    }

    fn sum(&mut self, first: Expr, depth: usize) -> Result<Expr> {
        let start = first.span.start;
        let mut parts = vec![(false, first)];
        while let Token::Symbol(sign @ ('+' | '-')) = *self.peek() {
            self.next += 1;
            parts.push((sign == '-', self.expression(SUM + 1, depth + 1)?));
        }
        Ok(self.finished(Syntax::Sum(parts), start))
    }

    fn finished(&self, kind: Syntax, start: usize) -> Expr {
        Expr { kind, span: start..self.tokens[self.next - 1].1.end }
    }

    fn operand(&mut self, depth: usize) -> Result<Expr> {
        if depth > limits::NESTING {
            return Err(self.error(format!("the formula is nested past the limit of {} levels", limits::NESTING)));
        }
        let (token, span) = self.tokens[self.next].clone();
        if matches!(token, Token::End | Token::Operator(_) | Token::Symbol('~' | ')' | ',' | '=')) {
            return Err(self.error("expected a column, a number or a function here"));
        }
        self.next += 1;
        let kind = match token {
            Token::Number(value) => Syntax::Number(value),
            Token::Text(text) => Syntax::Text(text),
            Token::Boolean(value) => Syntax::Boolean(value),
            Token::Name(name) if self.take('(') => Syntax::Call(name, self.arguments(depth + 1)?),
            Token::Name(name) => Syntax::Name(name),
            Token::Symbol('+') => return self.expression(SIGN, depth + 1),
            Token::Symbol('-') => Syntax::Negate(Box::new(self.expression(SIGN, depth + 1)?)),
            Token::Symbol('!') => Syntax::Not(Box::new(self.expression(NOT, depth + 1)?)),
            Token::Symbol('(') => {
                let inner = self.expression(0, depth + 1)?;
                self.expect(Token::Symbol(')'), ")")?;
                Syntax::Group(Box::new(inner))
            }
            _ => Syntax::Dot,
        };
        Ok(self.finished(kind, span.start))
    }

    fn arguments(&mut self, depth: usize) -> Result<Vec<Argument>> {
        let mut arguments = Vec::new();
        loop {
            let name = match &self.tokens[self.next..] {
                [(Token::Name(name), _), (Token::Symbol('='), _), ..] => Some(name.clone()),
                _ => None,
            };
            self.next += 2 * usize::from(name.is_some());
            arguments.push(Argument { name, value: self.expression(0, depth)? });
            if !self.take(',') {
                return self.expect(Token::Symbol(')'), ")").map(|()| arguments);
            }
        }
    }
}
