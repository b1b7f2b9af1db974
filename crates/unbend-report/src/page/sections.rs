//! What each section of the page says. The tables and most sentences are those of the verbs' own views.

use maud::{Html, html};
use unbend::results::{Advice, Check, Effect, Fit, GroupTests, Lambda, Range};
use unbend::{Answer, Verdict, words};

use super::Report;
use super::layout::{each_group, figures, named, slider};
use crate::document::{Document, Part, verdict_word};
use crate::views::{self, Invocation, advice, check, fit, groups};
use crate::{View, printable};

/// How many effects the page opens with.
const LEADING: usize = 6;

pub fn written(nested: bool, write: impl FnOnce(&mut Document)) -> Html {
    let mut document = Document::default();
    write(&mut document);
    document.markup(nested)
}

/// What `write` gives for the one result, or for each group in turn.
fn documents<T>(answer: &Answer<T>, class: &str, write: impl Fn(&mut Document, &T)) -> Html {
    each_group(answer, class, |level, result| written(level.is_some(), |document| write(document, result)))
}

fn of_group<'a, T>(answer: Option<&'a Answer<T>>, level: Option<&str>) -> Option<&'a T> {
    answer?.each().into_iter().find(|(own, _)| *own == level).map(|(_, result)| result)
}

/// The table that sets the groups side by side, if there are groups.
fn overview<T: View>(answer: &Answer<T>) -> Html {
    written(false, |document| {
        if let Answer::Groups(all) = answer {
            groups::overview(document, all);
        }
    })
}

fn group_tests(report: &Report) -> Option<&GroupTests> {
    if let Answer::Groups(all) = &report.fit { all.tests.as_ref() } else { None }
}

/// What the groups share, and their coefficients side by side.
pub fn across_groups(report: &Report) -> Html {
    html! {
        @if let Some(tests) = group_tests(report) {
            ul.lead { @for sentence in groups::sentences(tests) { li { (sentence) } } }
        }
        (overview(&report.fit))

    }
}

pub fn answer(report: &Report) -> Html {
    html! { (across_groups(report)) (figures(&report.figures.together)) (in_words(report, true)) (fits(report)) }
}

/// The plots of the fit in the original units.
pub fn fits(report: &Report) -> Html {
    html! {
        (figures(&report.figures.answer))
        @if !report.figures.notes.is_empty() { p.notes { (printable(&report.figures.notes.join(" "))) } }
    }
}

/// The advice in a sentence. A cure comes before any formula.
fn advised(advice: &Advice) -> Html {
    html! {
        @if let Some(next) = advice.cures.iter().find_map(|cure| cure.suggestion.as_ref()) {
            " The " a href="#advice" { "advice" } " is first to fit with " code { (printable(&next.options.join(" "))) } "."
        } @else if !advice.steps.is_empty() {
            " The " a href="#advice" { "advice" } " is to try " code { (printable(&advice.about.formula)) } "."
        }
    }
}

/// Each group's effects and standing, and its verdicts if it `has_verdicts`.
pub fn in_words(report: &Report, has_verdicts: bool) -> Html {
    let summary = |level: Option<&str>, fit: &Fit| {
        let effects = of_group(report.effects.as_ref(), level).map_or(&[][..], |own| &own.effects);
        let (listed, crowded) = views::effects::divided(effects);
        let advice = of_group(report.advice.as_ref(), level);
        html! {
            ul.lead { @for effect in clearest(listed.clone()) { li { (printable(&effect.sentence)) } }
                @for sentence in report.means.iter().filter_map(|own| of_group(Some(own), level).filter(|own| own.means.len() > 2)?.sentences.first()) { li { (printable(sentence)) } }
                @for run in crowded { li { (printable(&views::effects::summed_up(run, &fit.about))) } } }
            p {
                @if listed.len() > LEADING {
                    "These are the clearest of "
                    a href="#model" { (words::counted(effects.len() as u64, "effect")) } ". "
                }
                (standing(fit))
                @if let Some(check) = of_group(Some(&report.check), level) { " " (trust(check)) }
                @if let Some(sentence) = of_group(Some(&report.caveats), level).and_then(|own| own.spread.as_ref()) { " " (printable(sentence)) }
                @if let Some(advice) = advice { (advised(advice)) }
            }
            @if let Some(check) = of_group(Some(&report.check), level).filter(|_| has_verdicts) {
                ul.verdicts { @for (assumption, verdict) in check.verdict.named() {
                    li class=(verdict_word(verdict)) { (assumption) ": " (verdict_word(verdict)) }
                } }
            }
        }
    };
    each_group(&report.fit, "columns", summary)
}

/// All the effects if they are few, or else those that stand furthest from zero for the width of their intervals.
fn clearest(mut effects: Vec<&Effect>) -> Vec<&Effect> {
    let clarity = |effect: &Effect| match (effect.difference, effect.difference_ci) {
        (Some(difference), Some([Some(low), Some(high)])) if high > low => difference.abs() / (high - low),
        _ => 0.0,
    };
    if effects.len() > LEADING {
        effects.sort_by(|a, b| clarity(b).total_cmp(&clarity(a)));
        effects.truncate(LEADING);
    }
    effects
}

/// The power and the share explained, in words.
fn standing(fit: &Fit) -> String {
    let power = fit.lambda.as_ref().map(|lambda| {
        let (estimate, level) = (words::number(lambda.estimate, 3), views::ci_name(fit.about.level));
        let subject = if lambda.is_of_link { "mean" } else { "response" };
        format!("The best power of the {subject} is {estimate} ({level} {}). ", fit::power_range(lambda.ci))
    });
    let share = fit.fit.r_squared.map(|share| {
        let share = if (0.9995..1.0).contains(&share) { "over 99.9%".into() } else { words::percent(share, 3) };
        format!("On its own scale the model accounts for {share} of the variation.")
    });
    let family =
        fit.family.zip(fit.link).map(|(family, link)| format!("The model's family is {family}, with the {link} link."));
    power.into_iter().chain(share).chain(family).collect()
}

/// How far the checks bear the answer out.
fn trust(check: &Check) -> String {
    let with = |wanted: Verdict| check.verdict.named().filter(move |(_, own)| *own == wanted).map(|(name, _)| name);
    match (with(Verdict::Problem).count(), with(Verdict::Ok).count()) {
        (0, 0) => "These data cannot test its assumptions.".into(),
        (0, _) => "The checks found no problem.".into(),
        _ => {
            let errors = check.about.standard_errors.as_ref().map(|errors| format!(" The intervals use {errors}."));
            format!(
                "Read this with care: the checks found a problem with {}.{}",
                words::list(with(Verdict::Problem)),
                errors.unwrap_or_default()
            )
        }
    }
}

pub fn model(report: &Report) -> Html {
    let tables = |level: Option<&str>, own: &Fit| {
        written(level.is_some(), |document| {
            fit::equations(document, own);
            fit::powers(document, own);
            fit::coefficients(document, own, &report.invocation);
            fit::variance(document, own);
            if !own.anova.is_empty() {
                fit::anova(document, own);
            }
            fit::quality(document, own);
            for means in report.means.iter().filter_map(|own| of_group(Some(own), level)) {
                views::means::tables(document, means, &report.invocation);
            }
            if let Some(effects) = of_group(report.effects.as_ref(), level).filter(|own| !own.effects.is_empty()) {
                // The page has opened with the effects' sentences and caveats, and the table holds any that it left
                // out.
                views::effects::table(
                    document.heading(format!("Effects on the {}", own.about.centre)),
                    effects,
                    &report.invocation,
                );
            }
        })
    };
    html! { (written(false, |document| group_tests(report).into_iter().for_each(|own| groups::tests(document, own))))
    (each_group(&report.fit, "stack", tables)) (figures(&report.figures.model)) }
}

pub fn power(report: &Report) -> Html {
    let described = |(group, lambda): &(Option<String>, Lambda)| {
        let mut document = Document::default();
        fit::lambda(&mut document, lambda, report.about.level);
        // The section has a heading already.
        document.parts.remove(0);
        (group.clone(), document.markup(true))
    };
    html! {
        (named("columns", report.figures.powers.iter().map(described)))
        (figures(&report.figures.power))
        @for (group, own) in &report.figures.sliders { (slider(group.as_deref(), own)) }
    }
}

pub fn checks(report: &Report) -> Html {
    html! {
        (overview(&report.check))
        (documents(&report.check, "columns", |document, own| {
            document.push(check::findings(&own.findings, &report.invocation));
        }))
        (figures(&report.figures.checks))
        (documents(&report.check, "stack", |document, own| {
            check::unusual(document, own);
            check::tests(document, own);
        }))
    }
}

pub fn advice(report: &Report) -> Html {
    html! { @if let Some(answer) = &report.advice { (advice_beside(answer, &report.about.notes, &report.invocation)) } }
}

/// The advice, without the `notes` that the page has already.
pub fn advice_beside(answer: &Answer<Advice>, notes: &[String], invocation: &Invocation) -> Html {
    documents(answer, "columns", |document, own| {
        if own.steps.is_empty() && own.remaining.is_empty() && own.cures.is_empty() {
            return advice::changes(document, own);
        }
        document.push(Part::Lines(vec![own.about.formula.clone()]));
        own.body(document, invocation);
        let new = own.about.notes.iter().filter(|note| !notes.contains(note));
        document.push(Part::Bullets(new.map(|note| invocation.interface.worded(note)).collect()));
    })
}

pub fn scope(report: &Report) -> Html {
    let about = &report.about;
    let level = (about.level != unbend::Options::default().level).then(|| ["--level".into(), about.level.to_string()]);
    let options: Vec<_> = level.into_iter().flatten().chain(report.outputs.iter().cloned()).collect();
    let command = report.invocation.command("report", &about.formula, &options);
    let range = |range: &Range| vec![range.column.clone(), words::number(range.min, 6), words::number(range.max, 6)];
    html! {
        (written(false, |document| {
            document.paragraph(format!(
                "The model rests on {} and is untested outside the ranges that they cover.",
                words::counted(about.rows.used, "row")
            ));
            document.table(&["column", "lowest", "highest"], 1, about.scope.ranges.iter().map(range));
            }))
        (notes(report))
        (written(false, |document| {
            document.heading("To make this page again").push(Part::Lines(vec![command]));
            document.aside(format!("Made by unbend {}.", env!("CARGO_PKG_VERSION")));
        }))
    }
}

/// The notes on the whole model, and then each group's own.
pub fn notes(report: &Report) -> Html {
    let shared = &report.about.notes;
    let group_notes = |level: Option<&str>, fit: &Fit| {
        let of_check = of_group(Some(&report.check), level).into_iter().flat_map(|check| &check.about.notes);
        let all = fit.about.notes.iter().chain(of_check.filter(|note| !fit.about.notes.contains(note)));
        let own: Vec<_> = all.filter(|note| !shared.contains(note)).cloned().collect();
        written(true, |document| views::notes(document, &own, &report.invocation))
    };
    html! {
        (written(false, |document| views::notes(document, shared, &report.invocation)))
        (each_group(&report.fit, "columns", group_notes))
    }
}
