//! Which plots a model gets, how they are grouped, and what their captions say.

use unbend::results::{Diagnostics, FitPlots, Lambda, MarginalMeans, Portrait, ResidualPlots, Scatter};
use unbend::{Answer, words};

use crate::plot::{self, GROUP_MARK, Kind, Size, Slider, Span, Style, Svg};

/// More rows than this are always drawn as a density.
const MOST_DOTS: usize = 1_500;

/// A plot, with the name for its file.
pub struct Panel {
    pub name: String,
    pub svg: Svg,
}

/// Plots that share a caption. With groups, each row holds one plot for every group.
pub struct Figure {
    pub rows: Vec<Vec<Panel>>,
    pub size: Size,
    pub caption: String,
}

/// The figures of each part of the page.
#[derive(Default)]
pub struct Figures {
    /// Small plots that stand in for all the others.
    pub glance: Vec<Svg>,
    /// The groups in one plot.
    pub together: Vec<Figure>,
    pub answer: Vec<Figure>,
    pub model: Vec<Figure>,
    pub power: Vec<Figure>,
    pub checks: Vec<Figure>,
    /// The best power of the response. These and the sliders each have their group's name.
    pub powers: Vec<(Option<String>, Lambda)>,
    pub sliders: Vec<(Option<String>, Slider)>,
    /// What is not drawn, and why.
    pub notes: Vec<String>,
}

struct Group<'a> {
    /// Such as `Year = 1960`.
    name: Option<String>,
    portrait: &'a Portrait,
}

struct Studio<'a> {
    groups: Vec<Group<'a>>,
    most_dots: usize,
    level: String,
}

impl Figures {
    pub fn new(portraits: &Answer<Portrait>, means: &[Answer<MarginalMeans>]) -> Self {
        let group = |(level, portrait): (Option<&str>, _)| Group {
            name: level.map(|level| portraits.name_of(level)),
            portrait,
        };
        let groups: Vec<_> = portraits.each().into_iter().map(group).collect();
        // A row's mark takes about 70 bytes, and these keep the page near 2 MB.
        let plots: usize = groups.iter().map(|group| 3 * group.portrait.fits.len() + 10).sum();
        let level = words::percent(groups.first().map_or(0.0, |group| group.portrait.about.level), 4);
        let studio = Studio { groups, most_dots: (27_000 / plots.max(1)).clamp(60, MOST_DOTS), level };
        let slider = |group: &Group<'_>| Some((group.name.clone(), plot::slider(group.portrait.sweep.as_ref()?)));
        let power = |group: &Group<'_>| Some((group.name.clone(), group.portrait.profile.as_ref()?.lambda.clone()));
        let (answer, transformed) = studio.fits();
        let kept = |figures: Vec<Figure>| figures.into_iter().filter(|figure| !figure.rows.is_empty()).collect();
        let mut notes = studio.notes();
        if let Answer::Groups(all) = portraits {
            let mut undrawn = all.groups.iter().filter(|group| group.result.is_none()).peekable();
            let reason = undrawn.peek().and_then(|group| group.error.clone());
            notes.extend(reason.map(|reason| {
                format!(
                    "There are no plots for {} ({reason}).",
                    portraits.name_of(&words::list(undrawn.map(|group| &group.group)))
                )
            }));
        }
        Self {
            glance: Vec::new(),
            together: kept(vec![studio.overlay()]),
            answer: kept(vec![
                answer,
                studio.means(means),
                studio.interactions(),
                studio.contours(),
                studio.surfaces(),
            ]),
            model: kept(vec![transformed, studio.spreads()]),
            power: kept(vec![studio.profiles(), studio.before_and_after()]),
            checks: kept(studio.checks()),
            powers: studio.groups.iter().filter_map(power).collect(),
            sliders: studio.groups.iter().filter_map(slider).collect(),
            notes,
        }
    }

    /// The fit along the first predictor beside the two plots that say the most about it, unless there are groups.
    pub fn at_a_glance(portrait: &Answer<Portrait>) -> Self {
        let Answer::One(own) = portrait else { return Self::default() };
        // Where the model is straight, a misfit is easiest to see. A generalised model's rows are far from its line
        // there.
        let (first, is_straightened) = (own.fits.first(), own.about.centre == "median");
        let straight =
            first.and_then(|fit| fit.transformed.as_ref().filter(|_| is_straightened || fit.original.is_none()));
        let fit = straight.or(first.and_then(|fit| fit.original.as_ref()));
        let title = match fit.is_some_and(|fit| !fit.held.is_empty()) {
            true => "The fit, with the rest held",
            false if straight.is_some() => "The fit, on its own scales",
            false => "The fit",
        };
        let residuals = own.diagnostics.as_ref().map(|own| &own.residuals);
        let plots = [
            (title, Kind::Fit, fit),
            ("Residuals against fits", Kind::Residuals, residuals.map(|own| &own.against_fits)),
            ("Normal plot", Kind::Normal, residuals.map(|own| &own.normal)),
        ];
        let style = |kind| Style { kind, size: Size::Third, unusual: &own.unusual, most_dots: MOST_DOTS, shared: None };
        let glance = plots
            .into_iter()
            .filter_map(|(title, kind, plot)| Some(plot::scatter(title, plot?, style(kind))))
            .collect();
        Self { glance, ..Self::default() }
    }

    pub fn panels(&self) -> impl Iterator<Item = &Panel> {
        let figures = [&self.together, &self.answer, &self.model, &self.power, &self.checks].into_iter().flatten();
        figures.flat_map(|figure| figure.rows.iter().flatten())
    }
}

impl<'a> Studio<'a> {
    /// The size for a figure with `count` plots of each group.
    fn size(&self, count: usize) -> Size {
        let across = if self.groups.len() > 1 { self.groups.len() } else { count };
        if across == 3 || across > 4 { Size::Third } else { Size::Half }
    }

    fn figure(&self, mut rows: Vec<Vec<Panel>>, size: Size, caption: impl Into<String>) -> Figure {
        if self.groups.len() == 1 {
            rows = vec![rows.into_iter().flatten().collect()];
        }
        rows.retain(|row| !row.is_empty());
        Figure { rows, size, caption: caption.into() }
    }

    /// One plot for each group that `draw` has one for.
    fn row(&self, name: &str, title: &str, draw: impl Fn(&'a Portrait, &str) -> Option<Svg>) -> Vec<Panel> {
        let panel = |group: &Group<'a>| {
            let (name, title) = match &group.name {
                Some(group) => (format!("{name} {group}"), format!("{group}{GROUP_MARK}{title}")),
                None => (name.to_owned(), title.to_owned()),
            };
            Some(Panel { name, svg: draw(group.portrait, &title)? })
        };
        self.groups.iter().filter_map(panel).collect()
    }

    /// Groups share their axes wherever those show the same quantities.
    fn scatters(
        &self,
        [name, title]: [&str; 2],
        kind: Kind,
        size: Size,
        pick: impl Fn(&'a Portrait) -> Option<&'a Scatter>,
    ) -> Vec<Panel> {
        let plots: Vec<_> = self.groups.iter().filter_map(|group| pick(group.portrait)).collect();
        let alike = plots.windows(2).all(|pair| (&pair[0].x.label, &pair[0].y) == (&pair[1].x.label, &pair[1].y));
        let union = |a: [Span; 2], b: [Span; 2]| [a[0].union(b[0]), a[1].union(b[1])];
        let shared =
            plots.iter().filter(|_| alike && kind == Kind::Fit).map(|plot| plot::extents(plot, kind)).reduce(union);
        self.row(name, title, |portrait, title| {
            let style = Style { kind, size, unusual: &portrait.unusual, most_dots: self.most_dots, shared };
            Some(plot::scatter(title, pick(portrait)?, style))
        })
    }

    /// Every name that some group has, in order of appearance.
    fn names<I: Iterator<Item = &'a String>>(&self, of: impl Fn(&'a Portrait) -> I) -> Vec<&'a String> {
        let mut names = Vec::new();
        for name in self.groups.iter().flat_map(|group| of(group.portrait)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// The fits in the original units and on the transformed scale. For one predictor the first figure has both.
    fn fits(&self) -> (Figure, Figure) {
        let names = self.names(|portrait| portrait.fits.iter().map(|fit| &fit.predictor));
        let size = self.size(names.len());
        let rows = |stem: &str, scale: &str, pick: fn(&FitPlots) -> Option<&Scatter>| -> Vec<_> {
            let row = |name: &&String| {
                let title = if names.len() == 1 { format!("The fit {scale}") } else { format!("Along {name}") };
                let own = |portrait: &'a Portrait| pick(portrait.fits.iter().find(|fit| fit.predictor == **name)?);
                self.scatters([&format!("{stem} {name}"), &title], Kind::Fit, size, own)
            };
            names.iter().map(row).collect()
        };
        let mut original = rows("fit", "in the original units", |fit| fit.original.as_ref());
        let mut transformed = rows("transformed fit", "on the transformed scale", |fit| fit.transformed.as_ref());
        if names.len() == 1 || original.iter().all(Vec::is_empty) {
            original.append(&mut transformed);
        }
        (
            self.figure(original, size, self.fit_caption()),
            self.figure(
                transformed,
                size,
                "The same fits and partial residuals on the scales where the model is linear, with any powers taken \
                 as known. Points that bend away from a line suggest another form for that predictor.",
            ),
        )
    }

    fn fit_caption(&self) -> String {
        let is_weighted = self.groups.iter().any(|group| group.portrait.about.scope.weights.is_some());
        let weight = if is_weighted { " of median weight" } else { "" };
        let plots =
            |own: &'a Portrait| own.fits.iter().filter_map(|fit| fit.original.as_ref().or(fit.transformed.as_ref()));
        let curves = self.groups.iter().flat_map(|group| plots(group.portrait)).flat_map(|plot| &plot.curves);
        let has_outer = curves.flat_map(|curve| &curve.points).any(|point| point.prediction.is_some());
        let bands = format!(
            "The line is the fitted {1}. {0}",
            match has_outer {
                true => format!(
                    "The inner band is its {0} confidence interval, and the outer one should hold {0} of new \
                     rows{weight}.",
                    self.level
                ),
                false => format!("The band is its {} confidence interval.", self.level),
            },
            self.groups.first().map_or("median", |group| group.portrait.about.centre)
        );
        let held = match &self.names(|own| plots(own).flat_map(|plot| &plot.held))[..] {
            [] => return bands,
            held if held.len() <= 5 && self.groups.len() == 1 => format!(" ({})", words::list(held)),
            _ => String::new(),
        };
        let beyond = match self.groups.iter().flat_map(|group| plots(group.portrait)).any(|plot| plot.beyond > 0) {
            true => " A row that would there lie well beyond every response is drawn on the transformed scale alone.",
            false => "",
        };
        format!(
            "{bands} The other predictors are held at their medians or commonest levels{held}, and the points are \
             partial residuals: each row as it would be there.{beyond}"
        )
    }

    /// All the groups in one plot, if each has a single curve along a single predictor.
    fn overlay(&self) -> Figure {
        let lone = |group: &Group<'a>| match &group.portrait.fits[..] {
            [FitPlots { original: Some(plot), .. }] if plot.curves.len() == 1 && plot.x.levels.is_empty() => {
                Some((group.name.clone()?, plot))
            }
            _ => None,
        };
        let plots =
            self.groups.iter().map(lone).collect::<Option<Vec<_>>>().filter(|plots| (2..=6).contains(&plots.len()));
        let row = plots.map(|plots| {
            let mut joint = Scatter { x: plots[0].1.x.clone(), y: plots[0].1.y.clone(), ..Scatter::default() };
            for (curve, (label, plot)) in plots.into_iter().enumerate() {
                joint.dots.extend(plot.dots.iter().map(|dot| unbend::results::Dot { curve, ..*dot }));
                joint.curves.push(unbend::results::Curve { label, ..plot.curves[0].clone() });
            }
            let style =
                Style { kind: Kind::Fit, size: Size::Half, unusual: &[], most_dots: self.most_dots, shared: None };
            vec![Panel { name: "groups".into(), svg: plot::scatter("The groups together", &joint, style) }]
        });
        self.figure(row.into_iter().collect(), Size::Half, "Each group's own model, in the original units.")
    }

    fn interactions(&self) -> Figure {
        let count = self.groups.iter().map(|group| group.portrait.interactions.len()).max().unwrap_or(0);
        let row = |index: usize| {
            let name = format!("interaction {}", index + 1);
            self.scatters([&name, "Interaction"], Kind::Slopes, self.size(count), |own| own.interactions.get(index))
        };
        let caption = format!(
            "The fit along one predictor at several values of another, with {} confidence intervals, on the model's \
             scale. Without an interaction the lines would be parallel.",
            self.level
        );
        self.figure((0..count).map(row).collect(), self.size(count), caption)
    }

    fn spreads(&self) -> Figure {
        let names = self.names(|own| own.spreads.iter().map(|plot| &plot.x.label));
        let row = |name: &&String| {
            let titles = [format!("spread {name}"), format!("The spread along {name}")];
            self.scatters([&titles[0], &titles[1]], Kind::Fit, self.size(names.len()), |own| {
                own.spreads.iter().find(|plot| plot.x.label == **name)
            })
        };
        let caption = format!(
            "The standard deviation that the predictions use, with its {} confidence interval and any other \
             predictors held. The points are the sizes of the residuals, of which about two in three should lie below \
             it.",
            self.level
        );
        self.figure(names.iter().map(row).collect(), self.size(names.len()), caption)
    }

    fn means(&self, all: &[Answer<MarginalMeans>]) -> Figure {
        let size = self.size(all.len());
        let row = |answer: &Answer<MarginalMeans>| {
            let panel = |(level, own): (Option<&str>, &MarginalMeans)| {
                let (group, factor) = (level.map(|level| answer.name_of(level)), &own.means.first()?.family);
                let title = format!(
                    "{}By {factor}",
                    group.as_ref().map_or(String::new(), |group| format!("{group}{GROUP_MARK}"))
                );
                let svg =
                    plot::means(&title, size, &format!("{} {}", own.about.centre, own.about.response), &own.means);
                Some(Panel { name: format!("means {factor} {}", group.unwrap_or_default()), svg })
            };
            answer.each().into_iter().take(self.groups.len()).filter_map(panel).collect()
        };
        let caption = format!(
            "Each level with its {} confidence interval, averaged equally over any other factors and with any numeric \
             predictors at their means. Levels that share a letter are not shown to differ, by Tukey's method.",
            self.level
        );
        self.figure(all.iter().map(row).collect(), size, caption)
    }

    fn contours(&self) -> Figure {
        let count = self.groups.iter().map(|group| group.portrait.contours.len()).max().unwrap_or(0);
        let first = self.groups.iter().flat_map(|group| &group.portrait.contours).next();
        let title = first.map_or(String::new(), |own| format!("Contours of {}", own.labels[2]));
        let row = |index: usize| {
            self.row(&format!("contours {}", index + 1), &title, |own, title| {
                Some(plot::contours(title, self.size(count), own.contours.get(index)?))
            })
        };
        let held = match first.map(|own| &own.held).filter(|held| !held.is_empty()) {
            Some(held) if count == 1 && self.groups.len() == 1 => {
                format!(" The rest is held at {}.", words::list(held))
            }
            Some(_) => " The other predictors are held at their medians or commonest levels.".into(),
            None => String::new(),
        };
        self.figure(
            (0..count).map(row).collect(),
            self.size(count),
            format!(
                "The deeper the colour, the higher the fit. The points are the rows, away from which the model is \
                 untested.{held}"
            ),
        )
    }

    fn surfaces(&self) -> Figure {
        let row = self.row("surface", "The fitted surface", |own, title| {
            Some(plot::surface(title, own.surface.as_ref()?, &own.unusual))
        });
        let held = match &self.groups[..] {
            [only] => only.portrait.surface.as_ref().map(|own| &own.held).filter(|held| !held.is_empty()),
            _ => None,
        };
        let is_thinned = |Group { portrait, .. }: &Group<'_>| {
            portrait.surface.as_ref().is_some_and(|own| (own.dots.len() as u64) < portrait.about.rows.used)
        };
        let sample = if self.groups.iter().any(is_thinned) { " Only some of the rows are shown." } else { "" };
        let held = held.map(|held| format!(" The rest is held at {}.", words::list(held))).unwrap_or_default();
        self.figure(vec![row], Size::Half, format!("Each stem joins a row to its fit.{sample}{held}"))
    }

    fn profiles(&self) -> Figure {
        let size = self.size(1);
        let row = self.row("profile", "The likelihood of each power", |own, title| {
            Some(plot::profile(title, size, own.profile.as_ref()?))
        });
        let is_of_link = self.groups.iter().flat_map(|group| &group.portrait.profile).any(|own| own.lambda.is_of_link);
        let subject = if is_of_link { "mean" } else { "response" };
        let caption = format!(
            "The higher the curve, the better that power of the {subject} suits these terms. The shaded powers, where \
             the curve is above the level line, are the {} interval.",
            self.level
        );
        self.figure(vec![row], size, caption)
    }

    fn before_and_after(&self) -> Figure {
        type Pick = fn(&ResidualPlots) -> &Scatter;
        let kinds: [(&str, Kind, Pick); 2] =
            [("residuals", Kind::Residuals, |own| &own.against_fits), ("normal plot", Kind::Normal, |own| &own.normal)];
        let (size, mut rows) = (self.size(4), Vec::new());
        for (what, kind, pick) in kinds {
            let after =
                |own: &'a Portrait| own.before.as_ref().and(own.diagnostics.as_ref()).map(|own| pick(&own.residuals));
            rows.push(self.scatters([&format!("before {what}"), &format!("Before: {what}")], kind, size, |own| {
                own.before.as_ref().map(pick)
            }));
            rows.push(self.scatters([&format!("after {what}"), &format!("After: {what}")], kind, size, after));
        }
        self.figure(
            rows,
            size,
            "The same terms, before and after the response is transformed. A good scale leaves an even, level band of \
             residuals and a straight normal plot.",
        )
    }

    fn checks(&self) -> Vec<Figure> {
        let size = self.size(1);
        let one = |name: &str, title: &str, kind: Kind, pick: fn(&Diagnostics) -> &Scatter, caption: &str| {
            let row = self.scatters([name, title], kind, size, |own| own.diagnostics.as_ref().map(pick));
            self.figure(vec![row], size, caption)
        };
        let bars = self.row("histogram", "Histogram of the residuals", |own, title| {
            Some(plot::histogram(title, size, own.diagnostics.as_ref()?))
        });
        let against = |own: &'a Portrait| own.diagnostics.iter().flat_map(|own| &own.against_predictors);
        let names = self.names(|own| against(own).map(|plot| &plot.x.label));
        let small = self.size(names.len());
        let row = |name: &&String| {
            let titles = [format!("residuals against {name}"), format!("Residuals against {name}")];
            self.scatters([&titles[0], &titles[1]], Kind::Residuals, small, |own| {
                against(own).find(|plot| plot.x.label == **name)
            })
        };
        let envelope = format!(
            "Normal errors follow the line. Each point of a normal sample stays in the band about {} of the time.",
            self.level
        );
        vec![
            one(
                "residuals",
                "Residuals against fits",
                Kind::Residuals,
                |own| &own.residuals.against_fits,
                "The smoother should stay near zero. A bend means that the model misses a curve, and a funnel that \
                 the spread grows.",
            ),
            one("normal", "Normal plot", Kind::Normal, |own| &own.residuals.normal, &envelope),
            one(
                "scale location",
                "Scale against location",
                Kind::Spread,
                |own| &own.scale_location,
                "A level smoother means that the rows have one variance.",
            ),
            self.figure(vec![bars], size, "The curve is what normal errors would give."),
            one(
                "order",
                "Residuals in row order",
                Kind::Residuals,
                |own| &own.in_order,
                "Runs or drift mean that neighbouring rows are related.",
            ),
            one(
                "leverage",
                "Residuals against leverage",
                Kind::Leverage,
                |own| &own.leverage,
                "Rows beyond a dashed contour of Cook's distance (0.5, 1) move the fit the most. If none is in sight, \
                 no row comes near.",
            ),
            self.figure(
                names.iter().map(row).collect(),
                small,
                "A pattern along a predictor means that it needs another form, or an interaction.",
            ),
        ]
    }

    fn notes(&self) -> Vec<String> {
        let portraits = || self.groups.iter().map(|group| group.portrait);
        let drawn = |own: &Portrait| own.sample.unwrap_or(own.about.rows.used);
        let mut notes = Vec::new();
        if portraits().any(|own| own.sample.is_some()) {
            notes.push(format!(
                "The plots show a random sample of {} of the {}, with the unusual rows on top. The curves, tables and \
                 tests use every row.",
                words::count(portraits().map(drawn).sum()),
                words::counted(portraits().map(|own| own.about.rows.used).sum(), "row")
            ));
        }
        if portraits().any(|own| drawn(own) > self.most_dots as u64) {
            notes.push("Rows are drawn as a density, darker where they crowd.".into());
        }
        if portraits().any(|own| !own.unusual.is_empty()) {
            notes.push("A ring marks an unusual row.".into());
        }
        notes.extend(self.names(|own| own.about.notes.iter()).into_iter().cloned());
        notes
    }
}
