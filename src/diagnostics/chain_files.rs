//! Chains in wide tables: Stan's CSV, our own export, and other samplers' CSV or Parquet.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::scan::Columns;
use crate::data::{self, Kind, Table};
use crate::{Error, Result};

/// The names of the columns that label a row, without dots and underscores at their ends, best first.
const CHAIN_NAMES: [&str; 1] = ["chain"];
const ORDER_NAMES: [&str; 3] = ["iteration", "iter", "draw"];
/// What pandas and R call a column of row labels.
const ROW_LABELS: [&str; 2] = ["column 1", "unnamed: 0"];

/// Chains of equal length, read from files.
pub(super) struct ChainFiles {
    files: Vec<ChainFile>,
    /// The draws used of each chain.
    pub draws: usize,
    pub names: Vec<String>,
    pub notes: Vec<String>,
}

struct ChainFile {
    table: Table,
    /// The column of each variable.
    columns: Vec<usize>,
    /// The rows of each chain, in order.
    chains: Vec<Vec<usize>>,
    notes: Vec<String>,
}

impl ChainFiles {
    pub fn read(paths: &[impl AsRef<Path> + Sync]) -> Result<Self> {
        let files: Vec<_> = paths.par_iter().map(|path| ChainFile::read(path.as_ref())).collect();
        let mut files = files.into_iter().collect::<Result<Vec<_>>>()?;
        let Some((first, others)) = files.split_first_mut() else {
            return Err(Error::Input("name at least one file of chains".into()));
        };
        others.iter_mut().try_for_each(|file| file.align_with(first))?;
        let names = first.names().collect();

        let mut notes: Vec<_> = files.iter_mut().flat_map(|file| file.notes.drain(..)).collect();
        let lengths = || files.iter().flat_map(|file| file.chains.iter().map(Vec::len));
        let (draws, longest) = (lengths().min().unwrap_or(0), lengths().max().unwrap_or(0));
        if draws < longest {
            notes.push(format!(
                "The chains have {draws} to {longest} draws; the first {draws} of each are used."
            ));
        }
        Ok(Self { files, draws, names, notes })
    }
}

impl Columns for ChainFiles {
    fn chains(&self) -> usize {
        self.files.iter().map(|file| file.chains.len()).sum()
    }

    fn length(&self) -> usize {
        self.chains() * self.draws
    }

    fn width(&self) -> usize {
        self.names.len()
    }

    fn in_memory(&self) -> bool {
        true
    }

    fn read(&self, variables: Range<usize>) -> Result<DMatrix<f64>> {
        let mut values = Vec::with_capacity(self.length() * variables.len());
        for variable in variables.clone() {
            for file in &self.files {
                let column = file.table.numbers_with_infinities(file.columns[variable])?;
                for rows in &file.chains {
                    values.extend(rows[..self.draws].iter().map(|&row| column[row]));
                }
            }
        }
        Ok(DMatrix::from_vec(self.length(), variables.len(), values))
    }
}

impl ChainFile {
    fn read(path: &Path) -> Result<Self> {
        let table = data::read_table(path)?;
        let names: Vec<_> = (0..table.width()).map(|column| table.name(column).to_lowercase()).collect();
        let bare = |column: usize| names[column].trim_matches(['.', '_']);
        let named = |wanted: &[&str]| {
            wanted.iter().find_map(|&wanted| (0..names.len()).find(|&column| bare(column) == wanted))
        };
        let is_variable = |&column: &usize| {
            let name = names[column].as_str();
            // Stan marks the sampler's own figures, such as its step size, with two underscores.
            !(CHAIN_NAMES.contains(&bare(column))
                || ORDER_NAMES.contains(&bare(column))
                || name.ends_with("__") && name != "lp__"
                || table.has_names() && ROW_LABELS.contains(&name))
        };
        let (columns, text): (Vec<_>, Vec<_>) =
            (0..table.width()).filter(is_variable).partition(|&column| table.kind(column) == Kind::Numbers);
        let mut notes = table.notes().to_vec();
        if let Some(&first) = text.first() {
            let others = if text.len() > 1 { format!(" and {} more", text.len() - 1) } else { String::new() };
            notes.push(format!("left out for lack of numbers: {}{others}", table.name(first)));
        }
        let warmup = stan_warmup(&table);
        if warmup > 0 {
            notes.push(format!("left out {warmup} draws of warm-up"));
        }
        let chains = split_chains(&table, warmup, named(&CHAIN_NAMES), named(&ORDER_NAMES))?;
        if columns.is_empty() {
            return Err(Error::input_at(
                path,
                "found no draws: expected a column of numbers for each variable",
            ));
        } else if chains.is_empty() {
            return Err(Error::input_at(path, "found no draws after warm-up"));
        }
        let notes = notes.iter().map(|note| format!("{}: {note}", path.display())).collect();
        Ok(Self { table, columns, chains, notes })
    }

    fn names(&self) -> impl Iterator<Item = String> {
        self.columns.iter().map(|&column| self.table.name(column))
    }

    /// Puts the variables in the order of another file, which must have the same ones.
    fn align_with(&mut self, first: &Self) -> Result<()> {
        if self.names().eq(first.names()) {
            return Ok(());
        }
        let differs = |name: String| {
            let other = first.table.path().display();
            let cause = format!("only one of this file and {other} has {name}; give chains of one model");
            Error::input_at(self.table.path(), cause)
        };
        let mut by_name: HashMap<_, _> = self.names().zip(self.columns.iter().copied()).collect();
        let columns = first.names().map(|name| by_name.remove(&name).ok_or_else(|| differs(name)));
        let columns = columns.collect::<Result<_>>()?;
        if let Some(extra) = by_name.into_keys().min() {
            return Err(differs(extra));
        }
        self.columns = columns;
        Ok(())
    }
}

/// The rows of each chain. They may be in any order if columns say which draw each is.
fn split_chains(
    table: &Table,
    warmup: usize,
    chain: Option<usize>,
    order: Option<usize>,
) -> Result<Vec<Vec<usize>>> {
    let labels = |column: Option<usize>, otherwise: fn(usize) -> f64| {
        let Some(column) = column else { return Ok((0..table.rows()).map(otherwise).collect()) };
        let labels = table.numbers(column)?;
        match labels.iter().position(|label| label.fract() != 0.0) {
            None => Ok(labels),
            Some(row) => {
                let cause = format!("{}: {} must be a whole number", table.place(row), table.name(column));
                Err(Error::input_at(table.path(), cause))
            }
        }
    };
    let (chain, order): (Vec<f64>, Vec<f64>) = (labels(chain, |_| 0.0)?, labels(order, |row| row as f64)?);
    let label = |row: usize| (chain[row] as i64, order[row] as i64);
    let mut rows: Vec<_> = (warmup..table.rows()).collect();
    rows.sort_by_key(|&row| label(row));
    if let Some(pair) = rows.windows(2).find(|pair| label(pair[0]) == label(pair[1])) {
        let (first, second) = (table.place(pair[0]), table.place(pair[1]));
        return Err(Error::input_at(
            table.path(),
            format!(
                "{first} and {second} are the same draw of the same chain. Give one row for each draw and one \
                 column for each variable, and number the chains in a column named chain"
            ),
        ));
    }
    Ok(rows.chunk_by(|&a, &b| chain[a] == chain[b]).map(<[usize]>::to_vec).collect())
}

/// The number of rows that Stan's comments mark as warm-up.
fn stan_warmup(table: &Table) -> usize {
    let setting = |wanted: &str| {
        let mut pairs = table.comments.iter().filter_map(|(_, comment)| comment.split_once('='));
        let (_, value) = pairs.find(|(key, _)| key.trim() == wanted)?;
        value.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().map(str::to_lowercase)
    };
    let saved = setting("save_warmup").is_some_and(|value| value == "1" || value == "true");
    if !saved || setting("algorithm").is_some_and(|name| name == "fixed_param") {
        return 0;
    }
    if let Some((mark, _)) =
        table.comments.iter().find(|(_, comment)| comment.contains("Adaptation terminated"))
    {
        return (0..table.rows()).take_while(|&row| table.line(row) < *mark).count();
    }
    // Without adaptation there is no mark. CmdStan says `num_warmup`, and RStan `warmup`.
    let number = |key: &str| setting(key)?.parse::<usize>().ok();
    number("num_warmup").or(number("warmup")).unwrap_or(0).div_ceil(number("thin").unwrap_or(1).max(1))
}
