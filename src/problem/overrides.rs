//! Keys given one by one, over those of a problem file: by the command's flags, or by Python's arguments.

use serde::Serialize;
use toml::{Table, Value};

use crate::data::nearest;
use crate::error::{Fault, Refusal};
use crate::{Error, Result};

/// The short names of common keys, which flags and Python's arguments share, and the `operator.kind` that each
/// implies. `exponential` and `counts` are switches for one value of their keys.
const SHORT_NAMES: [(&str, &str, Option<&str>); 19] = [
    ("position", "data.position", None),
    ("value", "data.value", None),
    ("error", "data.error", None),
    ("truth", "data.truth", None),
    ("range", "data.range", None),
    ("blur", "operator.width", Some("gaussian")),
    ("fwhm", "operator.fwhm", Some("gaussian")),
    ("decay", "operator.decay", Some("transient")),
    ("rise", "operator.rise", Some("transient")),
    ("kernel", "operator.file", Some("kernel")),
    ("transfer", "operator.file", Some("transfer")),
    ("matrix", "operator.file", Some("matrix")),
    ("exponential", KIND, Some("exponential")),
    ("outside", "operator.outside", None),
    ("background", "background.kind", None),
    ("nonnegative", "prior.nonnegative", None),
    ("counts", "noise.law", None),
    ("signal", "prior.signal", None),
    ("season", "background.periods", None),
];
const KIND: &str = "operator.kind";
/// The kinds that have a width. A short name for one leaves a file's choice among them as it is.
const KINDS_WITH_WIDTHS: [&str; 4] = ["gaussian", "lorentzian", "voigt", "box"];
/// The keys of an operator that can be learned, and the law that `LOW:HIGH` stands for.
const RANGES: [(&str, &[&str]); 2] = [
    ("log_uniform", &["width", "fwhm", "lorentzian_width", "lorentzian_fwhm", "decay", "rise", "stretch"]),
    ("uniform", &["shift", "baseline"]),
];
/// The keys that state one prior, in place of the parts of `prior.signal`.
const SINGLE_PRIOR: [&str; 6] =
    ["prior.kind", "prior.order", "prior.hyperprior", "prior.slope", "prior.variance", "prior.region"];

/// Values for dotted keys. A later one wins, and each removes the file's keys that contradict it.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// A key with no value is removed.
    entries: Vec<(String, Option<Value>)>,
    /// The keys that were given by a short name, and that name.
    names: Vec<(&'static str, &'static str)>,
    /// The short name that chose the operator.
    operator: Option<&'static str>,
}

impl Overrides {
    /// From texts of the form `KEY=VALUE`.
    pub fn parse(texts: &[String]) -> Result<Self> {
        let mut overrides = Self::default();
        texts.iter().try_for_each(|text| overrides.set_text(text))?;
        Ok(overrides)
    }

    /// Sets a key to a number, text, list or map; or removes it.
    pub fn set(&mut self, key: &str, value: Option<impl Serialize>) -> Result<()> {
        self.push(key, value.map(|value| typed(key, value)).transpose()?);
        Ok(())
    }

    /// Takes `KEY=VALUE`. Text needs no quotes and a list of numbers no brackets. An empty value removes the key.
    pub fn set_text(&mut self, text: &str) -> Result<()> {
        let Some((key, value)) = text.split_once('=') else {
            return Err(
                Fault::Syntax.because(format!("expected KEY=VALUE, as in operator.width=0.05, not {text:?}"))
            );
        };
        self.push(key.trim(), from_text(key.trim(), value));
        Ok(())
    }

    /// Sets the key that has this short name, such as `blur`. A switch that is off sets nothing.
    pub fn set_short(&mut self, name: &str, value: impl Serialize) -> Result<()> {
        self.push_short(name, Some(typed(name, value)?))
    }

    /// As [`Self::set_short`], for a value as `KEY=VALUE` takes it.
    pub(crate) fn set_short_text(&mut self, name: &str, text: &str) -> Result<()> {
        let key = SHORT_NAMES.iter().find(|short| short.0 == name).map_or(name, |short| short.1);
        self.push_short(name, from_text(key, text))
    }

    /// Records that an array was given under this short name, so that a refusal can name it.
    pub fn note_array(&mut self, name: &str) {
        self.names.extend(SHORT_NAMES.iter().filter(|short| short.0 == name).map(|short| (short.1, short.0)));
    }

    /// The short name that sets this key and no other.
    pub fn short_name(key: &str) -> Option<&'static str> {
        SHORT_NAMES.iter().find(|short| short.1 == key && short.2.is_none()).map(|short| short.0)
    }

    /// Makes a refusal name the flag or argument that gave the key at fault: its short name, after `prefix`.
    pub fn attribute(&self, mut error: Error, prefix: &str) -> Error {
        if let Error::Input(Refusal::Problem(refusal)) = &mut error
            && let Some((_, name)) = self.names.iter().find(|(key, _)| refusal.key() == Some(key))
        {
            refusal.given_as(format!("{prefix}{name}"));
        }
        error
    }

    /// Whether any of them gives this key, or a table that holds it.
    pub(super) fn gives(&self, key: &str) -> bool {
        self.entries.iter().any(|(given, _)| key.starts_with(given))
    }

    pub(super) fn apply(&self, table: &mut Table) -> Result<()> {
        let stated = table.get("operator").and_then(|operator| operator.get("kind")?.as_str());
        let keeps_kind = stated.is_some_and(|kind| KINDS_WITH_WIDTHS.contains(&kind))
            && self.names.iter().any(|name| matches!(name, (KIND, "blur" | "fwhm")));
        let is_kept =
            |key: &str, value: &Option<Value>| keeps_kind && key == KIND && *value == Some("gaussian".into());
        let entries = || self.entries.iter().filter(|(key, value)| !is_kept(key, value));
        for (key, value) in entries() {
            let single = value.is_some() && SINGLE_PRIOR.iter().any(|single| key.starts_with(single));
            let rivals = displaced(key, value.as_ref().and_then(Value::as_str));
            for rival in rivals.iter().chain(single.then_some(&"prior.signal")) {
                set(table, rival, None)?;
            }
        }
        entries().try_for_each(|(key, value)| set(table, key, value.clone()))
    }

    fn push(&mut self, key: &str, value: Option<Value>) {
        self.names.retain(|(named, _)| *named != key);
        let text = value.as_ref().and_then(Value::as_str).filter(|_| range_law(key).is_some());
        self.entries.push((key.into(), text.and_then(|text| from_text(key, text)).or(value)));
    }

    fn push_short(&mut self, name: &str, value: Option<Value>) -> Result<()> {
        let names = SHORT_NAMES.map(|short| short.0);
        let Some(&(name, key, kind)) = SHORT_NAMES.iter().find(|short| short.0 == name) else {
            return Err(Fault::UnknownKey.of(name, suggestion(name, &names, "short names")));
        };
        let zero = matches!(value, Some(Value::Integer(0) | Value::Float(0.0)));
        let settings = match (name, &value) {
            ("exponential" | "nonnegative" | "counts", Some(Value::Boolean(false))) => return Ok(()),
            ("exponential", Some(Value::Boolean(true))) => (kind, None),
            ("counts", Some(Value::Boolean(true))) => (None, Some(Some("counts".into()))),
            ("exponential" | "counts", _) => {
                return Err(Fault::Invalid.at(name, key, "expected true or false"));
            }
            ("blur", _) if zero => (Some("identity"), None),
            _ => (kind, Some(value)),
        };
        if let (Some(kind), _) = settings {
            let is_transient = |name: &str| matches!(name, "decay" | "rise");
            if let Some(other) =
                self.operator.replace(name).filter(|other| !(is_transient(other) && is_transient(name)))
            {
                let cause = format!("`{other}` and `{name}` each choose the operator; give one of them");
                return Err(Fault::Conflict.of(KIND, cause));
            }
            self.push(KIND, Some(kind.into()));
            self.names.push((KIND, name));
        }
        if let (_, Some(value)) = settings {
            self.push(key, value);
            self.names.push((key, name));
        }
        Ok(())
    }
}

/// What follows a name that is not among the `known` ones.
pub(super) fn suggestion(name: &str, known: &[&str], what: &str) -> String {
    let guess = nearest(name, known.iter().copied());
    let advice = guess.map_or(".".into(), |known| format!("; did you mean `{known}`?"));
    format!("{advice} The {what} are {}", known.join(", "))
}

fn typed(key: &str, value: impl Serialize) -> Result<Value> {
    Value::try_from(value).map_err(|cause| Fault::Invalid.of(key, cause))
}

/// The law that `LOW:HIGH` stands for, if this key is a number of an operator.
fn range_law(key: &str) -> Option<&'static str> {
    let name = key.strip_prefix("operator.")?.trim_start_matches("response.");
    RANGES.iter().find(|(_, names)| names.contains(&name)).map(|(law, _)| *law)
}

fn from_text(key: &str, text: &str) -> Option<Value> {
    let text = text.trim();
    let learned = |text: &str| {
        let law = range_law(key)?;
        let Some((low, high)) = text.split_once(':') else { return (text == "auto").then(|| text.into()) };
        let ends: Vec<f64> = vec![low.trim().parse().ok()?, high.trim().parse().ok()?];
        Some(Table::from_iter([(law.to_string(), ends.into())]).into())
    };
    let scalar = |text: &str| {
        learned(text).or_else(|| text.parse().ok()).or_else(|| text.parse().ok().map(Value::Float))
    };
    let list = || text.split(',').map(|item| scalar(item.trim())).collect::<Option<_>>().map(Value::Array);
    (!text.is_empty()).then(|| scalar(text).or_else(list).unwrap_or_else(|| text.into()))
}

/// The keys of the file that an override replaces, though it does not name them.
fn displaced(key: &str, value: Option<&str>) -> &'static [&'static str] {
    const NUMBERS: [&str; 6] = [
        "operator.decay",
        "operator.rise",
        "operator.lorentzian_width",
        "operator.lorentzian_fwhm",
        "operator.width",
        "operator.fwhm",
    ];
    let key = key.strip_suffix(".log_uniform").or(key.strip_suffix(".uniform")).unwrap_or(key);
    match (key, value) {
        ("operator.width", _) => &["operator.fwhm"],
        ("operator.fwhm", _) => &["operator.width"],
        ("operator.lorentzian_width", _) => &["operator.lorentzian_fwhm"],
        ("operator.lorentzian_fwhm", _) => &["operator.lorentzian_width"],
        ("operator.kind", Some("voigt")) => &NUMBERS[..2],
        ("operator.kind", Some("transient")) => &NUMBERS[2..],
        ("operator.kind", Some(kind)) if KINDS_WITH_WIDTHS.contains(&kind) => &NUMBERS[..4],
        ("operator.kind", Some(_)) => &NUMBERS,
        ("noise.sd", _) => &["noise.hyperprior"],
        _ if key.starts_with("noise.hyperprior") => &["noise.sd"],
        ("background.periods", _) => &["background.harmonics"],
        ("background.kind", Some(kind)) if kind != "smooth" => &["background.length"],
        ("prior.signal", _) => &SINGLE_PRIOR,
        ("prior.slope", _) => &["prior.variance"],
        ("prior.variance", _) => &["prior.slope"],
        ("prior.kind", Some("fixed")) => &["prior.hyperprior"],
        ("prior.kind", Some("none")) => {
            &["prior.hyperprior", "prior.slope", "prior.variance", "prior.region"]
        }
        ("prior.kind", _) => &["prior.slope", "prior.variance", "prior.region"],
        ("prior.hyperprior.law", Some("horseshoe")) => &["prior.hyperprior.shape"],
        ("prior.hyperprior.law", Some("flat")) => &["prior.hyperprior.shape", "prior.hyperprior.scale"],
        _ => &[],
    }
}

/// Sets or removes the value at a dotted key.
fn set(mut table: &mut Table, key: &str, value: Option<Value>) -> Result<()> {
    const DEEPEST: usize = 4;
    let mut parts: Vec<_> = key.splitn(DEEPEST, '.').collect();
    let last = parts.pop().unwrap_or(key);
    for part in parts {
        if value.is_none() && !table.get(part).is_some_and(Value::is_table) {
            return Ok(());
        }
        let inner = table.entry(part).or_insert_with(|| Table::new().into());
        if inner.is_array() {
            return Err(Fault::Invalid.of(key, format!("`{part}` is a list of tables, so set it whole")));
        }
        if !inner.is_table() {
            *inner = Table::new().into();
        }
        table = inner.as_table_mut().expect("it was just made a table");
    }
    match value {
        Some(value) => table.insert(last.into(), value),
        None => table.remove(last),
    };
    Ok(())
}
