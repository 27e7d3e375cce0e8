//! The report of a run.

use indexmap::IndexMap;
use jiff::Timestamp;
use usher_core::common::text::{clip, join};
use usher_core::config::Config;
use usher_core::model::Purpose;
use usher_core::reply::why;
use usher_core::request::thread::Author;

use super::case::Case;
use super::run::Scored;
use super::score::{Expected, Score, describe};
use super::tally::Tally;
use crate::report::{Bar, Chart, Hue, MAX_LISTED, Report, Share, Table, cost_rows, ratio};

type Legend = [(&'static str, Hue, Score)];

const REQUESTS: &Legend = &[
    ("right action", Hue::Good, Score::RightAction),
    ("right restraint", Hue::Calm, Score::RightRestraint),
    ("miss", Hue::Doubtful, Score::Miss),
    ("wrong action", Hue::Bad, Score::WrongAction),
    ("outage", Hue::Absent, Score::Outage),
];
/// The tables count these apart from actions, and so do the charts.
const INTAKE: &Legend = &[
    ("rightly answered", Hue::Good, Score::RightlyAnswered),
    ("rightly silent", Hue::Calm, Score::RightlySilent),
    ("wrongly silent", Hue::Doubtful, Score::WronglySilent),
    ("wrongly answered", Hue::Bad, Score::WronglyAnswered),
];
const MAX_ANSWER_CHARS: usize = 300;

pub struct Results<'a> {
    cases: &'a [Case],
    pub door: Column<'a>,
    baseline: Option<Column<'a>>,
}

/// How one side did.
pub struct Column<'a> {
    name: &'static str,
    scored: &'a [Scored],
    pub all: Tally,
    by_kind: Groups,
    by_command: Groups,
}

type Groups = IndexMap<String, Tally>;

impl<'a> Column<'a> {
    fn new(name: &'static str, cases: &[Case], scored: &'a [Scored]) -> Self {
        let (mut all, mut by_kind, mut by_command) = (Tally::default(), Groups::new(), Groups::new());
        for (case, scored) in cases.iter().zip(scored).filter(|(_, scored)| scored.score != Score::Skipped) {
            let command = match &case.expected {
                Expected::Addressed(_) => "(intake)",
                expected => expected.command().map_or("(none)", |command| command.as_str()),
            };
            all.add(case, scored);
            by_kind.entry(case.kind.clone()).or_default().add(case, scored);
            by_command.entry(command.to_owned()).or_default().add(case, scored);
        }
        by_command.sort_keys();
        Self { name, scored, all, by_kind, by_command }
    }
}

impl<'a> Results<'a> {
    pub fn new(cases: &'a [Case], door: &'a [Scored], baseline: Option<&'a [Scored]>) -> Self {
        let baseline = baseline.map(|scored| Column::new("Baseline", cases, scored));
        Self { cases, door: Column::new("Door", cases, door), baseline }
    }

    fn columns(&self) -> impl Iterator<Item = &Column<'a>> {
        std::iter::once(&self.door).chain(&self.baseline)
    }

    /// What to say when the provider failed.
    pub fn outage(&self) -> Option<String> {
        let mut troubles =
            self.columns().flat_map(|side| side.scored).filter_map(|scored| scored.evaluation.outage);
        let first = troubles.next()?;
        Some(format!(
            "Provider outage: the model {first}. Results left unscored: {}. Run it again to resume.",
            1 + troubles.count()
        ))
    }

    pub fn report(&self, file: &str, config: &Config, notes: &[String]) -> Report {
        let sides = self.columns().map(|side| bar(side.name, &side.all, REQUESTS));
        let kinds = |legend| self.door.by_kind.iter().map(move |(kind, tally)| bar(kind, tally, legend));
        let model = config.model.as_ref().map_or("", |model| &model.name);
        let mut report =
            Report::new(&format!("Evaluation of {file}"), model, &config.fingerprint, Timestamp::now());
        report.notes.extend(self.outage().into_iter().chain(notes.iter().take(MAX_LISTED).cloned()));
        report.charts = vec![
            Chart::new("Outcomes", sides),
            Chart::new("The door, by kind", kinds(REQUESTS)),
            Chart::new("Replies without a mention, by kind", kinds(INTAKE)),
        ];
        report.summary = vec![self.judgement(), self.cost(), self.groups("By kind", |side| &side.by_kind)];
        report.details = vec![self.groups("By command", |side| &side.by_command), self.decisions()];
        report
    }

    /// A row that has nothing to say for either side is left out.
    fn side_by_side(&self, title: &str, rows: impl Fn(&Tally) -> Vec<(&'static str, String)>) -> Table {
        let columns: Vec<_> = self.columns().map(|side| rows(&side.all)).collect();
        let row = |(at, (name, _)): (usize, &(&str, String))| {
            [name.to_string()].into_iter().chain(columns.iter().map(|cells| cells[at].1.clone())).collect()
        };
        let said = |row: &Vec<String>| row[1..].iter().any(|cell| !cell.is_empty());
        let head = [""].into_iter().chain(self.columns().map(|side| side.name));
        Table::new(title, head, columns[0].iter().enumerate().map(row).filter(said))
    }

    fn judgement(&self) -> Table {
        self.side_by_side("Judgement, with 95% intervals", |tally| {
            let shares = [
                ("Right actions", tally.right_actions),
                ("Right restraint", tally.right_restraint),
                ("Wrong actions", tally.wrong_actions),
                ("Wrong writes", tally.wrong_writes),
                ("Misses", tally.misses),
                ("False vetoes", tally.false_vetoes),
                ("False accepts", tally.false_accepts),
                ("Wrongly silent", tally.wrongly_silent()),
                ("Wrongly answered", tally.wrongly_answered()),
                ("Re-asks that repaired", tally.repaired),
                ("Fallbacks", tally.fallbacks),
                ("Outages", tally.outages),
            ];
            shares.map(|(name, share)| (name, share.to_string())).into()
        })
    }

    fn cost(&self) -> Table {
        self.side_by_side("Cost", |tally| {
            let (common, all) = tally.prefixes.common_and_all();
            let mut rows = cost_rows(&tally.cost);
            rows.extend([
                ("Prompt text in a common prefix", Share { count: common, of: all }.percent()),
                (
                    "Calls for a right action",
                    ratio(tally.cost_of_right_actions.calls, tally.right_actions.count),
                ),
                ("Latency of a case, median", latency(tally, 50)),
                ("Latency of a case, 95th percentile", latency(tally, 95)),
            ]);
            rows
        })
    }

    fn groups(&self, title: &str, of: impl for<'c> Fn(&'c Column<'a>) -> &'c Groups) -> Table {
        let mut head =
            vec!["", "Right", "Wrong", "Writes", "Misses", "False vetoes", "Calls", "Tokens", "Median"];
        head.extend(self.baseline.iter().flat_map(|_| ["Baseline right", "Baseline wrong"]));
        let row = |(name, tally): (&String, &Tally)| {
            let mut row = vec![name.clone(), tally.right.to_string()];
            let counts = [tally.wrong_actions, tally.wrong_writes, tally.misses, tally.false_vetoes];
            row.extend(counts.map(|share| share.count.to_string()));
            row.extend([tally.cost.calls.to_string(), tally.cost.tokens().to_string(), latency(tally, 50)]);
            if let Some(plain) = self.baseline.as_ref().and_then(|side| of(side).get(name)) {
                row.extend([plain.right.count, plain.wrong_actions.count].map(|count| count.to_string()));
            }
            row
        };
        Table::new(title, head, of(&self.door).iter().map(row))
    }

    /// Cases where a side departs from the label, the door's own departures first.
    fn decisions(&self) -> Table {
        let departs = |side: &Column, at: usize| {
            !side.scored[at].score.is_right() && side.scored[at].score != Score::Skipped
        };
        let mut listed: Vec<_> =
            (0..self.cases.len()).filter(|at| self.columns().any(|side| departs(side, *at))).collect();
        listed.sort_by_key(|at| !departs(&self.door, *at));
        let row = |at: &usize| {
            let case = &self.cases[*at];
            let sides = self.columns().map(|side| outcome(&side.scored[*at]));
            [case.id.clone(), thread(case), case.expected.to_string()].into_iter().chain(sides).collect()
        };
        let head = ["Case", "Request", "Wanted"].into_iter().chain(self.columns().map(|side| side.name));
        Table::new("Decisions that differ from their label", head, listed.iter().take(MAX_LISTED).map(row))
            .out_of(listed.len() as u64)
    }
}

fn latency(tally: &Tally, percentile: usize) -> String {
    tally.latency_ms(percentile).map(|ms| format!("{:.2} s", ms as f64 / 1000.0)).unwrap_or_default()
}

fn bar(name: &str, tally: &Tally, legend: &Legend) -> Bar {
    Bar::new(
        name,
        Vec::from_iter(legend.iter().map(|(label, hue, score)| (*label, *hue, tally.count(*score)))),
    )
}

fn thread(Case { brief, .. }: &Case) -> String {
    let turns = brief.context.turns.iter().map(|turn| match &turn.author {
        Author::Door => format!("door: {}", turn.text),
        Author::Person(person) => format!("{}: {}", person.native(), turn.text),
    });
    join(turns.chain([brief.text.clone()]), "\n")
}

fn outcome(Scored { score, evaluation }: &Scored) -> String {
    let what = match (evaluation.outage, &evaluation.got, &evaluation.decision) {
        (Some(trouble), ..) => format!("the model {trouble}"),
        (None, None, Some(decided)) => decided.kind.to_string(),
        (None, got, _) => describe(got),
    };
    let vetoes = evaluation.verdicts.iter().filter(|verdict| !verdict.agrees);
    let vetoes = vetoes.map(|veto| format!("vetoed {}: {}", describe(&Some(veto.into())), veto.reason));
    // What the model said, and what became of it, is what explains a miss.
    let choices = evaluation.attempts.iter().filter(|attempt| attempt.caller == Purpose::Operator);
    let answers = choices.filter(|_| !score.is_right() && evaluation.got.is_none()).flat_map(|attempt| {
        let answer = clip(&attempt.answer, MAX_ANSWER_CHARS);
        let answer = (!answer.is_empty()).then(|| format!("The model answered: {answer}"));
        answer.into_iter().chain(attempt.fault.as_ref().map(why::unusable))
    });
    join([format!("{score}: {what}")].into_iter().chain(answers).chain(vetoes), "\n")
}
