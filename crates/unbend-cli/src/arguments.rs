//! The command line.

use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, ValueHint};
use unbend::source::DateOrder;
use unbend::{Adjust, AnovaType, Goal, Grid, Point, Robust};
use unbend_io::ReadOptions;

/// Transformed linear regression: finds the scales on which a model holds, checks it, and answers in the original
/// units.
#[derive(Parser)]
#[command(
    name = "unbend",
    version,
    max_term_width = 110,
    after_help = "Start with:\n  unbend advise \"y ~ x + z\" data.csv"
)]
pub enum Command {
    /// Which power, what equation, which terms matter?
    #[command(
        after_help = "Example:\n  unbend fit \"boxcox(volume) ~ log(girth) + log(height)\" trees.csv --save trees.json"
    )]
    Fit {
        #[command(flatten)]
        common: Common,
        /// Save the model, to use in place of the formula
        #[arg(long, value_name = "FILE")]
        save: Option<PathBuf>,
        /// The type of the sums of squares or, in a generalised model, of likelihood-ratio tests in place of Wald's
        /// [default: 2]
        #[arg(long, value_name = "TYPE", value_parser = one_of::<AnovaType>(&["1", "2", "3"]))]
        anova: Option<AnovaType>,
    },
    /// How does the fit change with lambda?
    #[command(after_help = "Example:\n  unbend profile \"boxcox(volume) ~ girth\" trees.csv --grid=-1:1:0.1")]
    Profile {
        #[command(flatten)]
        common: Common,
        /// The powers to try [default: -2:2:0.25]
        #[arg(long, value_name = "FROM:TO:STEP", allow_hyphen_values = true)]
        grid: Option<Grid>,
    },
    /// Do the assumptions hold, and which rows are unusual?
    #[command(after_help = "Example:\n  unbend check \"volume ~ girth + height\" trees.csv")]
    Check {
        #[command(flatten)]
        common: Common,
    },
    /// Each row's fit, residuals and influence
    #[command(after_help = "Example:\n  unbend residuals \"log(volume) ~ log(girth)\" trees.csv --keep girth -o \
                            residuals.csv")]
    Residuals {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        rows: RowOutput,
    },
    /// Which of these models is better?
    #[command(
        after_help = "Example:\n  unbend compare \"volume ~ girth\" trees.csv --with \"log(volume) ~ log(girth)\""
    )]
    Compare {
        #[command(flatten)]
        common: Common,
        /// Another model of the same response, tested against the one before it; repeatable
        #[arg(long, value_name = "FORMULA", required = true, allow_hyphen_values = true)]
        with: Vec<String>,
    },
    /// What do I expect, in the original units?
    #[command(after_help = "Examples:\n  unbend predict \"log(volume) ~ log(girth)\" trees.csv --at girth=15\n  \
                            unbend predict trees.json --new stand.csv -o volumes.parquet\n  unbend predict \
                            trees.json --solve girth --target 50 --at height=80")]
    Predict {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        question: Question,
        #[command(flatten)]
        rows: RowOutput,
    },
    /// What does a change in x do to y?
    #[command(
        after_help = "Example:\n  unbend effects \"log(volume) ~ log(girth) + log(height)\" trees.csv --times girth=2"
    )]
    Effects {
        #[command(flatten)]
        common: Common,
        /// Add to a predictor; repeatable
        #[arg(long, value_name = "x=10")]
        plus: Vec<Point>,
        /// Multiply a predictor; repeatable
        #[arg(long, value_name = "x=2")]
        times: Vec<Point>,
        /// Hold predictors at these values; repeatable
        #[arg(long, value_name = "z=4,g=a")]
        at: Vec<Point>,
        /// Give the effects of these predictors alone
        #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
        of: Vec<String>,
        /// Give the changes in the mean, which totals follow, and not in the median
        #[arg(long)]
        mean: bool,
    },
    /// Which levels differ, and by how much?
    #[command(after_help = "Example:\n  unbend means \"log(yield) ~ variety + block\" trial.csv --of variety")]
    Means {
        #[command(flatten)]
        common: Common,
        /// The factor whose levels are compared, or several for their combinations [default: each factor in turn]
        #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
        of: Vec<String>,
        /// Compare them anew in each level of these factors
        #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
        within: Vec<String>,
        /// Hold predictors at these values, in place of their averages; repeatable
        #[arg(long, value_name = "z=4,g=a")]
        at: Vec<Point>,
        /// How the pairs allow for their number [default: tukey]
        #[arg(long, value_name = "METHOD", ignore_case = true, value_parser = one_of::<Adjust>(&["tukey", "holm", "bonferroni", "none"]))]
        adjust: Option<Adjust>,
    },
    /// Which model should I fit?
    #[command(after_help = "Example:\n  unbend advise \"volume ~ girth + height\" trees.csv")]
    Advise {
        #[command(flatten)]
        common: Common,
        /// Save the advised model; not with --by, whose groups may be advised different formulas
        #[arg(long, value_name = "FILE", conflicts_with = "by")]
        save: Option<PathBuf>,
    },
    /// All of it as one page, with plots
    #[command(after_help = "Example:\n  unbend report \"boxcox(volume) ~ girth + height\" trees.csv -o trees.html")]
    Report {
        #[command(flatten)]
        common: Common,
        /// Write the page here [default: standard output, if that is not a terminal]
        #[arg(short, long, value_name = "FILE.html")]
        output: Option<PathBuf>,
        /// Write each plot to this folder, as SVG
        #[arg(long, value_name = "FOLDER")]
        plots: Option<PathBuf>,
    },
    /// What was read: each column's type, missing count and range or levels
    #[command(after_help = "Example:\n  unbend columns survey.xlsx --sheet 2024")]
    Columns {
        /// Files with the same columns, a folder of them, or - for standard input
        #[arg(required = true)]
        data: Vec<PathBuf>,
        #[command(flatten)]
        reading: Reading,
        #[command(flatten)]
        running: Running,
    },
    /// Print the completions for a shell
    #[command(after_help = "Example:\n  unbend completions bash > ~/.local/share/bash-completion/completions/unbend")]
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for each verb
    #[command(after_help = "Example:\n  unbend man ~/.local/share/man/man1")]
    Man { folder: Option<PathBuf> },
}

#[derive(Args)]
pub struct Common {
    /// A formula, such as "boxcox(y) ~ x + factor(g)", or the file that `fit --save` wrote
    #[arg(allow_hyphen_values = true, value_hint = ValueHint::FilePath)]
    pub model: String,
    /// Files with the same columns, a folder of them, or - for standard input
    pub data: Vec<PathBuf>,
    // Other programs name these as options, and their users are shown where they go here.
    #[arg(long, hide = true)]
    pub family: Option<String>,
    #[arg(long, hide = true)]
    pub link: Option<String>,
    /// Precision weights: a column, or an expression such as "1/conc^2"
    #[arg(long, value_name = "EXPRESSION", help_heading = "Rows")]
    pub weights: Option<String>,
    /// Use only the rows where this holds, such as "year >= 1970 & site != 'north'"
    #[arg(long = "where", value_name = "EXPRESSION", help_heading = "Rows", allow_hyphen_values = true)]
    pub condition: Option<String>,
    /// Leave out these rows, numbered from 1
    #[arg(long, value_name = "8,38", value_delimiter = ',', value_parser = row_number, help_heading = "Rows")]
    pub drop_rows: Vec<u64>,
    /// Fit a model for each level of this column
    #[arg(long, value_name = "COLUMN", help_heading = "Rows")]
    pub by: Option<String>,
    /// Fit so that a few wild rows cannot move the answer, and name the rows that are set aside
    #[arg(long, help_heading = "Rows")]
    pub resistant: bool,
    /// Allow for unequal variances (hc0 to hc3), or also for serial correlation (hac)
    #[arg(long, value_name = "KIND", ignore_case = true, value_parser = one_of::<Robust>(&["hc0", "hc1", "hc2", "hc3", "hac"]), help_heading = "Standard errors")]
    pub robust: Option<Robust>,
    /// How many rows apart hac lets errors be correlated [default: chosen for the data]
    #[arg(long, value_name = "L", help_heading = "Standard errors")]
    pub lags: Option<u64>,
    /// Allow for correlation within each level of this column, such as a subject or a firm
    #[arg(long, value_name = "COLUMN", help_heading = "Standard errors")]
    pub cluster: Option<String>,
    #[command(flatten)]
    pub reading: Reading,
    /// The level of the intervals [default: 0.95]
    #[arg(long, help_heading = "Output")]
    pub level: Option<f64>,
    #[command(flatten)]
    pub running: Running,
}

#[derive(Args)]
pub struct Running {
    /// Write the result as JSON
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// How many threads to use; the result is the same for any number [default: all]
    #[arg(long, value_name = "N", help_heading = "Output")]
    pub threads: Option<std::num::NonZeroUsize>,
}

#[derive(Args)]
pub struct Reading {
    /// The character between cells, or "tab" or "space"
    #[arg(long, value_name = "CHARACTER", value_parser = ReadOptions::delimiter, help_heading = "Reading files")]
    pub delimiter: Option<u8>,
    /// The decimal mark
    #[arg(long, value_name = ".|,", value_parser = ReadOptions::decimal, help_heading = "Reading files")]
    pub decimal: Option<u8>,
    /// How many lines come before the header
    #[arg(long, value_name = "LINES", help_heading = "Reading files")]
    pub skip: Option<usize>,
    /// How many lines the header has; with 0 the columns are V1, V2 and so on [default: 1]
    #[arg(long, value_name = "0|1|2", help_heading = "Reading files")]
    pub header: Option<usize>,
    /// Read these columns as text, whatever their cells look like
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = "Reading files")]
    pub text: Vec<String>,
    /// Which comes first in a date such as 01/02/2024, if no date in the column shows it
    #[arg(long, value_name = "ORDER", value_parser = one_of::<DateOrder>(&["dmy", "mdy"]), help_heading = "Reading files")]
    pub dates: Option<DateOrder>,
    /// Read NA among text as a level, and not as a missing value
    #[arg(long, help_heading = "Reading files")]
    pub keep_na: bool,
    /// More cells that mean a missing value; repeatable
    #[arg(
        long,
        value_name = "-999,n.d.",
        value_delimiter = ',',
        allow_hyphen_values = true,
        help_heading = "Reading files"
    )]
    pub na: Vec<String>,
    /// The text's encoding, such as windows-1252, unless it is UTF-8 or has a byte-order mark
    #[arg(long, value_name = "NAME", help_heading = "Reading files")]
    pub encoding: Option<String>,
    /// A workbook's sheet, by name or number
    #[arg(long, value_name = "NAME", help_heading = "Reading files")]
    pub sheet: Option<String>,
    /// Read rows that look like totals of the others as data
    #[arg(long, help_heading = "Reading files")]
    pub keep_totals: bool,
}

#[derive(Args)]
pub struct RowOutput {
    /// Write the rows to a .csv or .parquet file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Copy these columns of the input beside the results, or . for all of them
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub keep: Vec<String>,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("readings").args(["target", "new"]))]
pub struct Question {
    /// A point to predict at, or a grid such as x=0:10:2; repeatable
    #[arg(long, value_name = "x=1,g=a")]
    pub at: Vec<Point>,
    /// Predict each row of this file or folder; with neither this nor --at, the fitted rows are predicted
    #[arg(long, value_name = "FILE")]
    pub new: Option<PathBuf>,
    /// Add up the means, with intervals for the expected and the realised sum
    #[arg(long, conflicts_with = "solve")]
    pub total: bool,
    /// Find the settings with the highest or the lowest response, of the predictors that --at does not hold
    #[arg(long, value_name = "GOAL", value_parser = one_of::<Goal>(&["max", "min"]), conflicts_with_all = ["new", "total", "solve", "output", "keep"])]
    pub best: Option<Goal>,
    /// Find the value of this predictor that gives the --target, or the response of each row of --new
    #[arg(long, value_name = "COLUMN", requires = "readings")]
    pub solve: Option<String>,
    /// The response to solve for; the answer is printed, so -o does not apply
    #[arg(long, value_name = "VALUE", requires = "solve", allow_hyphen_values = true, conflicts_with_all = ["output", "keep", "total", "best"])]
    pub target: Option<f64>,
    /// How many readings each response that is solved for is the mean of [default: 1]
    #[arg(long, value_name = "M", requires = "solve", conflicts_with_all = ["total", "best"])]
    pub replicates: Option<u64>,
}

/// Listing the values lets a shell complete them.
fn one_of<T>(values: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = unbend::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(values).try_map(|value| value.parse())
}

fn row_number(text: &str) -> Result<u64, std::num::ParseIntError> {
    text.trim().parse()
}
